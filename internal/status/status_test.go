package status

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/certs"
	"installer/internal/component/etcd"
	"installer/internal/component/kubelet"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/pki"
)

// scene is a cluster that is healthy, for a test to spoil.
type scene struct {
	*cluster.Cluster
	observation
	now time.Time
}

func newScene() *scene {
	version, _, _ := catalog.ParseVersion("v1.31.4")
	vip := netip.MustParseAddr("192.0.2.250")
	s := &scene{
		Cluster: &cluster.Cluster{Source: cluster.Source{Inventory: &inventory.Cluster{
			Name: "demo", Version: version, VIPs: []inventory.VIP{{IP: vip, Hosts: []inventory.VIPHost{{Name: "lb"}}}},
		}}},
		observation: observation{
			hosts: map[string]hostView{}, holders: map[netip.Addr][]string{vip: {"lb"}},
			live: &cluster.Live{Version: version, Nodes: map[string]*corev1.Node{}},
			etcd: etcd.Cluster{Members: []etcd.Surveyed{{Member: etcd.Member{Name: "cp1"}, Healthy: true, Leader: true, Version: "3.5.15", DBBytes: 3 << 20}}},
		},
		now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	s.add("lb", inventory.Balancer).Facts = host.Facts{Listeners: []host.Listener{{Process: "haproxy"}}}
	cp := s.add("cp1", inventory.ControlPlane)
	s.add("w1", inventory.Worker)
	s.hosts["lb"] = hostView{backends: []balancer.Backend{{Server: "cp1", Address: netip.AddrPortFrom(cp.InternalAddress, 6443), Up: true}}}
	for _, name := range []string{"apiserver", "admin.conf"} {
		s.edit("cp1", func(v *hostView) {
			v.certificates = append(v.certificates, Certificate{Host: "cp1", Name: name, Path: name, Expires: s.now.AddDate(0, 0, 100)})
		})
	}
	return s
}

func (s *scene) add(name string, role inventory.Role) *host.Host {
	address := netip.AddrFrom4([4]byte{192, 0, 2, byte(10 + len(s.Hosts))})
	h := host.New(inventory.Node{Name: name, InternalAddress: address, Roles: []inventory.Role{role}}, nil)
	cp := role == inventory.ControlPlane
	h.Facts.State = host.State{Cluster: "demo", CA: "a", KubeletConf: true, AdminConf: cp, EtcdData: cp}
	s.Hosts, s.Inventory.Nodes = append(s.Hosts, h), append(s.Inventory.Nodes, h.Node)
	if h.InKubernetes() {
		s.live.Nodes[name] = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.NodeStatus{
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.String()}},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			NodeInfo:   corev1.NodeSystemInfo{KubeletVersion: "v1.31.4"},
		}}
	}
	return h
}

func (s *scene) edit(name string, change func(*hostView)) {
	view := s.hosts[name]
	change(&view)
	s.hosts[name] = view
}

func (s *scene) show(t *testing.T) (*Status, string) {
	t.Helper()
	status := assess(document{documentVersion, "status", "demo", s.now}, s.Cluster, s.observation)
	var text strings.Builder
	hosttest.WantEqual(t, status.WriteText(&text), nil)
	return status, text.String()
}

func TestAClusterThatIsWell(t *testing.T) {
	status, text := newScene().show(t)
	hosttest.WantEqual(t, text, `demo v1.31.4 is healthy.

NODE  ROLES          STATE  KUBELET  CONTROL PLANE  CERTIFICATES
lb    balancer       -      -        -              -
cp1   control-plane  Ready  v1.31.4  healthy        2030-04-11 (100d)
w1    worker         Ready  v1.31.4  -              -

ETCD  STATE            VERSION  SIZE     OF QUOTA  FRAGMENTED  ALARMS
cp1   healthy, leader  3.5.15   3.0 MiB  -         -           -

BALANCER  BACKENDS  HOLDS
lb        cp1 up    192.0.2.250

Backups: not scheduled, since backups.schedule is false.
`)
	encoded, err := json.Marshal(status)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantText(t, string(encoded), `{"version":1,"kind":"status","cluster":"demo"`, `"well":true`, `"problems":[]`, "!null")
}

func TestVerdicts(t *testing.T) {
	cordon := func(s *scene, annotations map[string]string) {
		s.live.Nodes["w1"].Spec.Unschedulable, s.live.Nodes["w1"].Annotations = true, annotations
	}
	ours := map[string]string{"installer/cordoned": "true"}
	for name, test := range map[string]struct {
		spoil func(*scene)
		well  bool
		want  []string
	}{
		"not Ready":   {func(s *scene) { s.live.Nodes["w1"].Status.Conditions = nil }, false, []string{"w1: is not Ready"}},
		"reimaged":    {func(s *scene) { s.Host("w1").Facts.State = host.State{} }, false, []string{"NotJoined", "installer apply"}},
		"Node gone":   {func(s *scene) { delete(s.live.Nodes, "w1") }, false, []string{"Unregistered", "no such node"}},
		"foreign":     {func(s *scene) { s.Host("w1").Facts.State.Cluster = "prod" }, false, []string{"belongs to the cluster prod"}},
		"half joined": {func(s *scene) { s.Host("w1").Facts.State.Joining = "join" }, false, []string{"kubeadm join is unfinished"}},
		"unreachable": {func(s *scene) {
			s.Absent, s.Hosts = []cluster.Absent{{Node: s.Hosts[2].Node, Err: errors.New("no route")}}, s.Hosts[:2]
		}, false, []string{"Ready, unreachable", "w1: no route", "remove-node"}},
		"unlisted": {func(s *scene) { s.Hosts, s.Inventory.Nodes = s.Hosts[:2], s.Inventory.Nodes[:2] }, true,
			[]string{"Ready, unlisted", "Warnings:"}},
		"user's cordon":               {func(s *scene) { cordon(s, nil) }, true, []string{"w1: is cordoned"}},
		"our cordon":                  {func(s *scene) { cordon(s, ours) }, false, []string{"cordoned by the installer", "installer apply"}},
		"older kubelet":               {func(s *scene) { s.live.Nodes["w1"].Status.NodeInfo.KubeletVersion = "v1.27.3" }, false, []string{"over 3 minors"}},
		"backend down":                {func(s *scene) { s.hosts["lb"].backends[0].Up = false }, false, []string{"cp1 down", "fails its health check"}},
		"crash loop":                  {func(s *scene) { s.hosts["w1"] = hostView{kubelet: kubelet.ErrKeepsExiting} }, false, []string{"w1", "keeps exiting"}},
		"no DNS":                      {func(s *scene) { s.dnsDown = true }, false, []string{"no pod of cluster DNS is ready"}},
		"a request that is left over": {func(s *scene) { s.requests = map[string][]kube.ServingRequest{"w1": {{}}} }, true, []string{"!request"}},
		"a request that is meant": {func(s *scene) {
			s.requests, s.live.Kubelet = map[string][]kube.ServingRequest{"w1": {{}}}, map[string]any{"serverTLSBootstrap": true}
		}, false, []string{"w1", "is not approved"}},
		"no socket":      {func(s *scene) { s.hosts["lb"] = hostView{} }, true, []string{"no runtime socket"}},
		"haproxy is off": {func(s *scene) { s.Host("lb").Facts.Listeners = nil }, false, []string{"haproxy is not running"}},
		"VIP not held":   {func(s *scene) { s.holders[s.Inventory.VIPs[0].IP] = nil }, false, []string{"holds 192.0.2.250"}},
		"no quorum":      {func(s *scene) { s.etcd.Members[0].Healthy = false }, false, []string{"no healthy quorum", "installer restore"}},
		"upgrade": {func(s *scene) { cordon(s, ours); s.journal.Hops = []catalog.Version{s.live.Version} },
			false, []string{"installer upgrade --to v1.31.4", "!installer apply"}},
		"reboot": {func(s *scene) { cordon(s, ours); s.edit("w1", func(v *hostView) { v.rebooting = true }) },
			false, []string{"installer reboot", "!installer apply"}},
		"restart owed": {func(s *scene) { s.edit("cp1", func(v *hostView) { v.previous = []string{certs.Pending} }) }, false, []string{"certs renew"}},
		"stale server": {func(s *scene) { s.hosts["cp1"].certificates[0].Served = &Served{} }, false, []string{"apiserver serves another certificate"}},
		"expiring":     {func(s *scene) { s.hosts["cp1"].certificates[0].overdue = true }, true, []string{"will expire on 2030-04-11"}},
		"expired, API down": {func(s *scene) { s.now, s.live, s.apiErr = s.now.AddDate(1, 0, 0), nil, errors.New("refused") }, false, []string{
			"2 problems", "Unknown", "(expired)", "What to do:\n  cp1: certificates of the control plane expired on 2030-04-11\n    fix: run `installer certs renew`",
		}},
		"bare hosts": {func(s *scene) {
			s.live = nil
			for _, h := range s.Hosts {
				h.Facts = host.Facts{}
			}
		}, false, []string{"not installed", "!What to do"}},
		"many workers": {func(s *scene) {
			for i := range 40 {
				s.add(fmt.Sprint("x", i), inventory.Worker)
			}
			cordon(s, nil)
		}, true, []string{"(40 more)", "Ready, cordoned", "!x7"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			test.spoil(s)
			status, text := s.show(t)
			hosttest.WantEqual(t, status.Healthy, test.well)
			hosttest.WantText(t, text, test.want...)
		})
	}
}

func TestCertificateList(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	list := &Certificates{document: document{Time: now}, Certificates: []Certificate{
		{Host: "cp1", Name: "apiserver", Issuer: "kubernetes", Expires: now.AddDate(0, 0, 9), Served: &Served{Same: true}},
		{Host: "cp1", Name: "etcd-peer", Issuer: "etcd-ca", Expires: now.AddDate(0, 0, 9), Served: &Served{Expires: now}},
		{Host: "w1", Name: pki.KubeletClient, Error: "missing"},
	}}
	var text strings.Builder
	hosttest.WantEqual(t, list.WriteText(&text), nil)
	hosttest.WantEqual(t, text.String(), `HOST  CERTIFICATE     EXPIRES          ISSUER      SERVED
cp1   apiserver       2030-01-10 (9d)  kubernetes  yes
cp1   etcd-peer       2030-01-10 (9d)  etcd-ca     no: one that expires 2030-01-01
w1    kubelet-client  unreadable       -           -
`)
}

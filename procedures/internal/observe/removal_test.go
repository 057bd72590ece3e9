package observe

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/cluster/clustertest"
	"installer/internal/component/etcd"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

// removable is lb at .10, cp1 to cp3 at .11 to .13 and w1 at .14, as the file, the API and etcd have them.
type removable struct {
	inv     *inventory.Cluster
	live    *cluster.Live
	members etcd.Cluster
}

func hostNumber(last int) netip.Addr { return netip.MustParseAddr(fmt.Sprint("192.0.2.", last)) }

func newRemovable() *removable {
	r := &removable{inv: &inventory.Cluster{Name: "demo"}, live: &cluster.Live{Nodes: map[string]*corev1.Node{}}}
	for i, name := range []string{"lb", "cp1", "cp2", "cp3", "w1"} {
		role := map[byte]inventory.Role{'l': inventory.Balancer, 'c': inventory.ControlPlane, 'w': inventory.Worker}[name[0]]
		address := hostNumber(10 + i)
		r.inv.Nodes = append(r.inv.Nodes, inventory.Node{Name: name, InternalAddress: address, Roles: []inventory.Role{role}})
		if role == inventory.Balancer {
			continue
		}
		r.live.Nodes[name] = &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"node-role.kubernetes.io/" + string(role): ""}},
			Status:     corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.String()}}},
		}
		if role == inventory.ControlPlane {
			member := etcd.Member{ID: uint64(i), Name: name, PeerURLs: []string{"https://" + address.String() + ":2380"}}
			r.members.Members = append(r.members.Members, etcd.Surveyed{Member: member, Healthy: true})
		}
	}
	return r
}

func (r *removable) find(t *testing.T, names string) []*Target {
	t.Helper()
	targets, err := lookUp(strings.Fields(names), r.inv, r.live, r.members)
	if err != nil {
		t.Fatal(err)
	}
	return targets
}

func TestTargetsAreFoundWhereverTheyAreLeft(t *testing.T) {
	unlist := func(r *removable) { r.inv.Nodes = r.inv.Nodes[2:] }
	for name, test := range map[string]struct {
		change      func(*removable)
		names, want string
	}{
		"listed":        {func(*removable) {}, "cp1 lb w1", "cp1 .11 node member; lb .10; w1 .14 node"},
		"only a Node":   {unlist, "cp1", "cp1 .11 node member"},
		"only a member": {func(r *removable) { unlist(r); delete(r.live.Nodes, "cp1") }, "cp1", "cp1 .11 member"},
		"already removed": {func(r *removable) {
			delete(r.live.Nodes, "cp1")
			r.members.Members = r.members.Members[1:]
		}, "cp1", "cp1 .11"},
		"a learner that never started": {func(r *removable) {
			delete(r.live.Nodes, "cp3")
			r.members.Members[2].Name = ""
		}, "cp3", "cp3 .13 member"},
		"the file has a new address": {func(r *removable) { r.inv.Nodes[1].InternalAddress = hostNumber(99) }, "cp1", "cp1 .11 node member"},
		"its address is another member's now": {func(r *removable) {
			r.live.Nodes["old"] = r.live.Nodes["cp2"].DeepCopy()
			r.live.Nodes["old"].Name = "old"
		}, "old", "old .12 node"},
		"the dead go first": {func(r *removable) { r.members.Members[2].Healthy = false }, "cp1 cp3", "cp3 .13 node member; cp1 .11 node member"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRemovable()
			test.change(r)
			var got []string
			for _, l := range r.find(t, test.names) {
				text := l.Name + " " + strings.TrimPrefix(l.InternalAddress.String(), "192.0.2")
				if l.Object != nil {
					text += " node"
				}
				if l.Member != nil {
					text += " member"
				}
				got = append(got, text)
			}
			hosttest.WantEqual(t, strings.Join(got, "; "), test.want)
		})
	}
}

func TestRemovalRefusesAnUnknownName(t *testing.T) {
	r := newRemovable()
	r.live.Nodes["w1"].Annotations = map[string]string{"installer/cordoned": "true", "installer/removing": "w1 w8"}
	hosttest.WantEqual(t, len(r.find(t, "w1 w8")), 1)
	_, err := lookUp([]string{"w1", "w9"}, r.inv, r.live, r.members)
	clustertest.WantRefused(t, err, `no node "w9"`)
}

func TestRemovalKeepsTheQuorum(t *testing.T) {
	r := newRemovable()
	clustertest.WantRefused(t, refuseQuorumLoss(r.find(t, "cp1 cp2"), r.members), "")
	clustertest.WantRefused(t, refuseQuorumLoss(r.find(t, "cp1 cp2 cp3"), r.members), "without a member")
	r.members.Members[0].Healthy = false
	clustertest.WantRefused(t, refuseQuorumLoss(r.find(t, "cp2"), r.members), "first repair or remove cp1")
	for _, names := range []string{"cp1", "cp1 cp2", "w1"} {
		clustertest.WantRefused(t, refuseQuorumLoss(r.find(t, names), r.members), "")
	}
}

func TestRemovalKeepsTheEndpoint(t *testing.T) {
	r := newRemovable()
	r.inv.VIPs = []inventory.VIP{{IP: hostNumber(250), Hosts: []inventory.VIPHost{{Name: "lb"}, {Name: "w1"}}}, {IP: hostNumber(251)}}
	for _, test := range []struct {
		names    string
		endpoint []int
		want     string
	}{
		{"lb", []int{10}, "which is lb"},
		{"cp1", []int{11}, "which is cp1"},
		{"cp1", []int{10}, ""},
		{"cp1", []int{11, 12}, ""},
		{"cp1 cp2", []int{11, 12}, "every node reaches the API"},
		{"lb", []int{250}, ""},
		{"lb w1", []int{250}, "no balancer would be left"},
		{"lb w1", []int{251}, ""},
	} {
		var endpoint []netip.Addr
		for _, last := range test.endpoint {
			endpoint = append(endpoint, hostNumber(last))
		}
		clustertest.WantRefused(t, refuseEndpointLoss(r.find(t, test.names), r.inv, endpoint), test.want)
	}
}

func TestOnlyTheHostThatIsMeantIsWiped(t *testing.T) {
	ours := host.State{Cluster: "demo", CA: "a"}
	for name, test := range map[string]struct {
		listed                   bool
		found                    host.State
		kubelet, resetting, want string
	}{
		"a member":                     {found: ours, kubelet: "w1"},
		"an adopted member":            {found: host.State{CA: "a"}, kubelet: "w1"},
		"a listed balancer":            {listed: true, found: host.State{Cluster: "demo"}},
		"half reset":                   {found: host.State{Cluster: "demo"}, resetting: "w1"},
		"another name":                 {listed: true, found: host.State{Cluster: "prod", CA: "a"}, want: "cluster prod"},
		"another CA":                   {listed: true, found: host.State{Cluster: "demo", CA: "b"}, kubelet: "w1", want: "another cluster's CA"},
		"a new node at its address":    {found: ours, kubelet: "w2", want: "is the node w2"},
		"a balancer at its address":    {found: host.State{Cluster: "demo"}, want: "does not have this cluster's CA"},
		"a newer installer's handling": {listed: true, found: host.State{Format: "9"}, want: "newer installer"},
	} {
		t.Run(name, func(t *testing.T) {
			err := confirmIdentity(&Target{Node: inventory.Node{Name: "w1"}, Listed: test.listed}, test.found, ours, test.kubelet, test.resetting)
			if test.want == "" {
				hosttest.WantEqual(t, err, nil)
			} else {
				hosttest.WantError(t, err, test.want)
			}
		})
	}
}

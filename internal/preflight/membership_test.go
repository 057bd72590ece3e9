package preflight

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/etcd"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

// twoPlanesAnd returns a cluster whose first host, x at 192.0.2.1, has a role and a state. The others are control planes.
func twoPlanesAnd(controlPlanes host.State, role inventory.Role, state host.State) *cluster.Cluster {
	c := &cluster.Cluster{Source: cluster.Source{Inventory: &inventory.Cluster{Name: "ours"}}}
	add := func(name string, role inventory.Role, state host.State) {
		h := host.New(inventory.Node{Name: name, Roles: []inventory.Role{role}, InternalAddress: netip.AddrFrom4([4]byte{192, 0, 2, byte(len(c.Hosts) + 1)})}, nil)
		h.Facts.State = state
		c.Hosts = append(c.Hosts, h)
	}
	add("x", role, state)
	add("cp1", inventory.ControlPlane, controlPlanes)
	add("cp2", inventory.ControlPlane, controlPlanes)
	return c
}

func planeOf(name, ca string) host.State {
	return host.State{Cluster: name, CA: ca, KubeletConf: true, AdminConf: true, EtcdData: true}
}

func workerOf(name, ca string) host.State {
	return host.State{Cluster: name, CA: ca, KubeletConf: true}
}

// wantVerdict checks for one problem that starts with want, or for none if want is empty.
func wantVerdict(t *testing.T, name string, report Report, want string) {
	t.Helper()
	problems := Group(report.Problems)
	if want == "" && len(problems) == 0 || want != "" && len(problems) == 1 && strings.HasPrefix(problems[0].String(), want) {
		return
	}
	t.Errorf("%s: got %q, want %q", name, problems, want)
}

func TestOwnership(t *testing.T) {
	const cp, worker = inventory.ControlPlane, inventory.Worker
	ours, kubeadms := planeOf("ours", "A"), planeOf("", "A")
	for _, test := range []struct {
		name          string
		controlPlanes host.State
		role          inventory.Role
		state         host.State
		adopt         bool
		want          string
	}{
		{"bare hosts", host.State{}, worker, host.State{}, false, ""},
		{"a member", ours, worker, workerOf("ours", "A"), false, ""},
		{"reset, and once another's", ours, worker, host.State{Format: "1"}, false, ""},
		{"our balancer", ours, inventory.Balancer, host.State{Format: "1", Cluster: "ours"}, false, ""},
		{"another's balancer", host.State{}, inventory.Balancer, host.State{Format: "1", Cluster: "theirs"}, false, "x: belongs to the cluster theirs"},
		{"half joined", ours, cp, host.State{Cluster: "ours", Joining: "join", CA: "A"}, false, ""},
		{"joined to ours by hand", ours, worker, workerOf("", "A"), false, ""},
		{"admin.conf copied to a worker", ours, worker, host.State{CA: "A", KubeletConf: true, AdminConf: true}, false, ""},
		{"kubeadm's, adopted", kubeadms, worker, workerOf("", "A"), true, ""},
		{"kubeadm's, not adopted", kubeadms, worker, workerOf("", "A"), false, "x, cp1, cp2: belongs to a cluster that the installer did not make"},
		{"a newer installer", ours, worker, host.State{Format: "2"}, true, "x: a newer installer"},
		{"another name", ours, worker, workerOf("theirs", "A"), true, "x: belongs to the cluster theirs"},
		{"half joined to another", ours, worker, host.State{Cluster: "theirs", Joining: "join"}, true, "x: belongs to the cluster theirs"},
		{"the first is outvoted", ours, cp, planeOf("ours", "B"), true, "x: belongs to another cluster than cp2"},
		{"only etcd's data", host.State{}, cp, host.State{EtcdData: true}, true, "x: holds what is left of a cluster"},
		{"now only a balancer", ours, inventory.Balancer, workerOf("ours", "A"), true, "x: is a Kubernetes node"},
		{"promoted", ours, cp, workerOf("ours", "A"), true, "x: cannot gain or lose"},
		{"demoted", ours, worker, ours, true, "x: cannot gain or lose"},
	} {
		wantVerdict(t, test.name, Ownership(twoPlanesAnd(test.controlPlanes, test.role, test.state), test.adopt), test.want)
	}
}

func TestIdentities(t *testing.T) {
	member := workerOf("ours", "A")
	for _, test := range []struct {
		name  string
		state host.State
		nodes map[string]string
		want  string
	}{
		{"as listed", member, map[string]string{"x": "192.0.2.1"}, ""},
		{"new", host.State{}, nil, ""},
		{"reimaged", host.State{}, map[string]string{"x": "192.0.2.1"}, ""},
		{"waiting for a cloud controller", member, map[string]string{"x": ""}, ""},
		{"beside a stale Node", member, map[string]string{"x": "192.0.2.1", "old": "192.0.2.1"}, ""},
		{"moved", member, map[string]string{"x": "192.0.2.9"}, "x: the cluster knows this node at 192.0.2.9"},
		{"renamed", member, map[string]string{"old": "192.0.2.1"}, "x: the cluster knows this address as the node old"},
		{"deleted", member, nil, "x: has joined, but the cluster has no such node"},
	} {
		live := &cluster.Live{Nodes: map[string]*corev1.Node{}}
		for name, address := range test.nodes {
			node := &corev1.Node{Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}}}
			node.Name, live.Nodes[name] = name, node
		}
		for i := 0; i < 50 && !t.Failed(); i++ { // the order of a map must not matter
			wantVerdict(t, test.name, Identities(twoPlanesAnd(host.State{}, inventory.Worker, test.state), live), test.want)
		}
	}
}

func TestEtcdAfter(t *testing.T) {
	hop := catalog.Version{Minor: 34, Patch: 3}
	for _, test := range [][3]string{{"3.5.20", "3.6.5-0", "3.6.5-0"}, {"3.5.9", "3.5.16-0", "3.5.16-0"}, {"3.5.24", "3.5.21-0", "3.5.24"}} {
		got, err := EtcdAfter(test[0], test[1], hop)
		hosttest.WantEqual(t, fmt.Sprint(got, " ", err), test[2]+" <nil>")
	}
	members := etcd.Cluster{Members: []etcd.Surveyed{{Version: "3.5.21"}, {}, {Version: "3.5.9"}}}
	_, err := EtcdAfter(OldestEtcd(members), "3.6.5-0", hop)
	hosttest.WantError(t, err, "v1.34.3 brings etcd 3.6.5-0", "3.5.20 or later", "would have 3.5.9", "late patch of 1.33")
}

func TestEtcdCannotSkipASeries(t *testing.T) {
	hop := catalog.Version{Minor: 37, Patch: 2}
	_, err := EtcdAfter("3.5.26", "3.7.0-0", hop)
	hosttest.WantError(t, err, "v1.37.2 brings etcd 3.7.0-0", "3.6.0 or later", "would have 3.5.26", "late patch of 1.36")
	got, err := EtcdAfter("3.6.0", "3.7.0-0", hop)
	hosttest.WantEqual(t, fmt.Sprint(got, " ", err), "3.7.0-0 <nil>")
}

func TestEtcdIsFollowedThroughAllHops(t *testing.T) {
	_, err := etcdPath("3.5.16", []*inventory.Cluster{{Version: catalog.Version{Minor: 33, Patch: 4}}, {Version: catalog.Version{Minor: 34, Patch: 3}}})
	hosttest.WantEqual(t, err, nil)
	for patch, listed := range map[int]bool{3: true, 5: false} {
		hops := []*inventory.Cluster{{Version: catalog.Version{Minor: 32, Patch: patch}}, {Version: catalog.Version{Minor: 34, Patch: 3}}}
		sure, err := etcdPath("3.5.15", hops)
		hosttest.WantError(t, err, "would have 3.5.16")
		hosttest.WantEqual(t, sure, listed)
	}
}

func TestEtcdAdvice(t *testing.T) {
	advice := func(running string, minors ...catalog.Minor) string {
		var hops []*inventory.Cluster
		for _, minor := range minors {
			hops = append(hops, &inventory.Cluster{Version: catalog.Of(minor).Newest})
		}
		warning, fix := etcdAdvice(running, hops)
		return warning + fix
	}
	hosttest.WantText(t, advice("3.5.16", 33, 34), "from 3.5.24-0 to 3.6.5-0", "imageTag to 3.5.32-0", "upgrade to v1.34")
	hosttest.WantText(t, advice("3.6.5", 35, 36, 37), "from 3.6.8-0 to 3.7.0-0", "imageTag to 3.6.11-0")
	hosttest.WantEqual(t, advice("3.5.32", 33, 34)+advice("3.6.4", 34)+advice("3.5.16", 33)+advice("3.6.11", 36, 37), "")
}

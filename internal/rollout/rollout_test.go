package rollout

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/cluster"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestWindows(t *testing.T) {
	plane := inventory.Node{Roles: []inventory.Role{inventory.ControlPlane, inventory.Worker}}
	worker := inventory.Node{Roles: []inventory.Role{inventory.Worker}}
	for _, test := range []struct {
		window                     string
		workers, unavailable, want int
	}{
		{"10%", 0, 0, 1}, {"10%", 5, 0, 1}, {"10%", 29, 0, 2}, {"10%", 30, 0, 3}, {"100%", 4, 0, 4}, {"3", 10, 0, 3}, {"3", 10, 1, 2}, {"3", 10, 5, 1},
	} {
		inv := &inventory.Cluster{Nodes: []inventory.Node{plane, plane, plane}, Rollout: inventory.Rollout{MaxUnavailable: test.window}}
		for range test.workers {
			inv.Nodes = append(inv.Nodes, worker)
		}
		live := &cluster.Live{Nodes: map[string]*corev1.Node{}}
		for i := range test.unavailable {
			live.Nodes[fmt.Sprint(i)] = &corev1.Node{}
		}
		limits := New(&cluster.Cluster{Source: cluster.Source{Inventory: inv}}, live)
		if got := limits.Window(host.New(worker, nil)); got.Size != test.want || !got.Rolling {
			t.Errorf("%+v: the workers' window is %+v", test, got)
		}
		if got := limits.Window(host.New(plane, nil)); got.Size != 1 || !got.Rolling || limits.Balancers.Size != 1 {
			t.Errorf("%+v: control planes or balancers do not go one at a time", test)
		}
	}
}

func TestTheDownGoFirstAndTheLeaderLast(t *testing.T) {
	var hosts []*host.Host
	for _, name := range []string{"lb", "cp1", "w1", "cp2", "cp3"} {
		role := map[byte]inventory.Role{'l': inventory.Balancer, 'c': inventory.ControlPlane, 'w': inventory.Worker}[name[0]]
		hosts = append(hosts, host.New(inventory.Node{Name: name, Roles: []inventory.Role{role}}, nil))
	}
	turns := func(order Order) string { return strings.Join(cluster.Names(order.Sort(hosts)), " ") }
	order := Order{down: map[string]bool{"cp3": true}, leader: "cp1"}
	hosttest.WantEqual(t, turns(Order{}), "lb cp1 w1 cp2 cp3")
	hosttest.WantEqual(t, turns(Order{interrupted: []string{"cp2"}, leader: "cp2"}), "lb cp2 w1 cp1 cp3")
	hosttest.WantEqual(t, turns(order), "lb cp3 w1 cp2 cp1")
	hosttest.WantEqual(t, turns(order.Next(cluster.Filter(hosts, isControlPlane))), "lb cp1 w1 cp3 cp2")
}

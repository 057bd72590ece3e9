package procedures

import (
	"slices"
	"testing"

	"installer/internal/cluster"
	"installer/internal/host"
	"installer/internal/inventory"
)

func TestALaterBalancerIsTestedOnceTheFirewallsLetItIn(t *testing.T) {
	plane := &host.Host{Node: inventory.Node{Name: "cp1", Roles: []inventory.Role{inventory.ControlPlane}}}
	plane.Facts.Firewalls = []string{"ufw"}
	newcomer := &host.Host{Node: inventory.Node{Name: "lb2", Roles: []inventory.Role{inventory.Balancer}}}
	p := &convergence{Cluster: &cluster.Cluster{}, live: &cluster.Live{}}
	p.UseLast(plane)

	trials := p.newHostTrials()
	if step := p.beforeBalancer(trials, newcomer); step != nil {
		t.Fatalf("the balancer waits for %s, which the firewall would fail", step.Name)
	}
	settled := p.Barrier("settled")
	p.tryLateBalancers(trials, settled)
	if last := p.Steps[len(p.Steps)-1]; last.Name != "ports" || last.Host != "lb2" || !slices.Contains(last.Needs, settled) {
		t.Errorf("the last step is %s of %q", last.Name, last.Host)
	}
}

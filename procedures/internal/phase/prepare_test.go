package phase

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/cluster/clustertest"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/procedures/internal/observe"
)

func TestAFileThatIsStillNamedStaysWhenItLeavesTheList(t *testing.T) {
	c := clustertest.Open(t, clustertest.FiveHosts+`services:
  thirdparties: {/opt/tool: {source: "http://192.0.2.9/tool", groups: [worker]}}
  kubeadm:
    etcd: {external: {endpoints: ["https://192.0.2.8:2379"], caFile: /etc/store/ca.crt, certFile: /etc/store/me.crt, keyFile: /etc/store/me.key}}
    apiServer:
      extraArgs: {encryption-provider-config: /inside/keys.yaml, client-ca-file: /etc/kubernetes/pki/oidc.crt}
      extraVolumes: [{name: keys, hostPath: /srv/outside, mountPath: /inside}]
    scheduler:
      extraArgs: {config: /etc/scheduler.yaml}
      extraVolumes: [{name: config, hostPath: /srv/scheduler.yaml, mountPath: /etc/scheduler.yaml}]
`, nil)
	seen := &observe.Snapshot{Cluster: c, Config: kubeadmconfig.FromInventory(c.Inventory)}
	kept := func(index int) string { return strings.Join(filesInUse(seen, c.Hosts[index]), " ") }
	hosttest.WantText(t, kept(0), "/srv/outside/keys.yaml", "/etc/kubernetes/pki/oidc.crt", "/srv/scheduler.yaml", "/etc/store/me.key",
		"/etc/kubernetes/audit-policy.yaml", "!/opt/tool")
	hosttest.WantText(t, kept(3), "/opt/tool", "!/srv", "!/etc/store")
}

func TestADrainedNodeGoesFirstWhetherReadyOrNot(t *testing.T) {
	for _, ready := range []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown} {
		drained := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"installer/cordoned": "true"}},
			Spec:       corev1.NodeSpec{Unschedulable: true},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}},
		}
		live := &cluster.Live{Nodes: map[string]*corev1.Node{"cp2": drained}}
		p := NewGraph(&observe.Snapshot{Cluster: clustertest.Open(t, clustertest.FiveHosts, nil), Live: live})
		for _, h := range p.Hosts {
			resumeFirst(p, h, p.Add("containerd", h.Name, notice("restart")))
		}
		hosttest.WantEqual(t, p.Steps[0].Host, "cp2")
		hosttest.WantEqual(t, len(p.Steps), len(p.Hosts))
	}
}

func TestAnUnlistedNodeIsStillANeighbour(t *testing.T) {
	seen := &observe.Snapshot{Cluster: clustertest.Open(t, clustertest.FiveHosts, nil)}
	seen.Unlisted = []inventory.Node{{Name: "lost", InternalAddress: netip.MustParseAddr("192.0.2.9")}, {Name: "nowhere"}}
	hosttest.WantEqual(t, strings.Join(cluster.Names(neighbours(seen)), " "), "cp1 cp2 cp3 w1 w2 lost")
}

func TestALaterBalancerIsTestedOnceTheFirewallsLetItIn(t *testing.T) {
	plane := &host.Host{Node: inventory.Node{Name: "cp1", Roles: []inventory.Role{inventory.ControlPlane}}}
	plane.Facts.Firewalls = []string{"ufw"}
	newcomer := &host.Host{Node: inventory.Node{Name: "lb2", Roles: []inventory.Role{inventory.Balancer}}}
	p := &Graph{Snapshot: &observe.Snapshot{Cluster: &cluster.Cluster{}, Live: &cluster.Live{}}}
	p.UseLast(plane)

	ports := TestPorts(p)
	if step := ports.beforeBalancer(newcomer); step != nil {
		t.Fatalf("the balancer waits for %s, which the firewall would fail", step.Name)
	}
	settled := p.Barrier("settled")
	ports.lateBalancers(settled)
	if last := p.Steps[len(p.Steps)-1]; last.Name != "ports" || last.Host != "lb2" || !slices.Contains(last.Needs, settled) {
		t.Errorf("the last step is %s of %q", last.Name, last.Host)
	}
}

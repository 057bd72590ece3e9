package procedures

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
	"installer/internal/remote"
)

// resolving is a host that resolves every name alike, and finds the same fault, or none, at every API address.
type resolving struct {
	remote.Conn
	resolved, fault string
}

func (c resolving) Run(_ context.Context, cmd remote.Cmd) ([]byte, error) {
	if strings.HasPrefix(cmd.Name, "resolve") {
		return []byte(c.resolved), nil
	}
	return []byte(c.fault), nil
}

func TestTheEndpointMovesOnlyToWhereTheAPIAnswers(t *testing.T) {
	const same, other = "192.0.2.250 STREAM k8s.example.com\n", "192.0.2.25 STREAM k8s.example.com\n"
	for _, test := range []struct {
		installing bool
		conn       resolving
		want       string
	}{
		{true, resolving{resolved: same, fault: "refused"}, ""},
		{true, resolving{fault: "refused"}, ""},
		{true, resolving{resolved: other}, "at 192.0.2.25, and the inventory moves it to 192.0.2.250"},
		{false, resolving{resolved: other}, ""},
		{false, resolving{resolved: other, fault: "refused"}, "where it does not answer: refused"},
	} {
		c := openHosts(t, fiveHosts, nil)
		c.UseLast(host.New(c.Hosts[0].Node, test.conn))
		p := &convergence{Cluster: c, installing: test.installing, config: kubeadmconfig.FromInventory(c.Inventory)}
		wantRefused(t, p.refuseUnsafeMove(t.Context()), test.want)
	}
}

func TestTaintsThatKeepDNSOffEveryNode(t *testing.T) {
	const plane = "node-role.kubernetes.io/control-plane"
	tainted := func(taint string) corev1.Node {
		key, effect, _ := strings.Cut(taint, ":")
		return corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: key, Effect: corev1.TaintEffect(effect)}}}}
	}
	for taint, want := range map[string]bool{
		"gpu:NoSchedule": true, plane + ":NoExecute": true,
		plane + ":NoSchedule": false, "gpu:PreferNoSchedule": false, "node.kubernetes.io/not-ready:NoSchedule": false,
	} {
		nodes := []corev1.Node{tainted("db:NoSchedule"), tainted(taint)}
		hosttest.WantEqual(t, allRepel(nodes, []corev1.Toleration{{Key: plane, Effect: corev1.TaintEffectNoSchedule}}), want)
	}
}

package phase

import (
	"context"
	"net"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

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

type noForwarding struct{ remote.Conn }

func (noForwarding) Dial(context.Context, string) (net.Conn, error) {
	return nil, remote.ErrNoForwarding
}

func TestAHostThatForbidsForwardingIsNotAskedForDNS(t *testing.T) {
	hosttest.WantEqual(t, awaitAnswer(t.Context(), host.New(inventory.Node{}, noForwarding{}), "192.0.2.10", "kubernetes."), nil)
}

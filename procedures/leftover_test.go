package procedures

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/host/hosttest"
)

func TestAnEmptiedNodeGoesFirstWhetherReadyOrNot(t *testing.T) {
	for _, ready := range []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown} {
		emptied := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"installer/cordoned": "true"}},
			Spec:       corev1.NodeSpec{Unschedulable: true},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}},
		}
		p := &convergence{Cluster: openHosts(t, fiveHosts, nil), live: &cluster.Live{Nodes: map[string]*corev1.Node{"cp2": emptied}}}
		for _, h := range p.Hosts {
			p.resumeFirst(h, p.Add("containerd", h.Name, notice("restart")))
		}
		hosttest.WantEqual(t, p.Steps[0].Host, "cp2")
		hosttest.WantEqual(t, len(p.Steps), len(p.Hosts))
	}
}

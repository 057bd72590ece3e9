package settings

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"installer/internal/host/hosttest"
	"installer/internal/kube"
)

// kubeProxySet wants no pods, so it is rolled out at once.
func kubeProxySet() *appsv1.DaemonSet {
	return &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kube-proxy"}}
}

func TestKubeProxyGetsASlotForEachNodeThatIsDown(t *testing.T) {
	for want, states := range map[int][]corev1.ConditionStatus{1: {"True", "True"}, 3: {"True", "False", "Unknown", "True"}} {
		clientset := fake.NewSimpleClientset(kubeProxySet())
		for i, state := range states {
			must(t, clientset.Tracker().Add(&corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("w", i)},
				Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: state}}},
			}))
		}
		spec := func() appsv1.DaemonSetSpec {
			set, err := clientset.Tracker().Get(appsv1.SchemeGroupVersion.WithResource("daemonsets"), metav1.NamespaceSystem, "kube-proxy")
			must(t, err)
			return set.(*appsv1.DaemonSet).Spec
		}
		var rolling appsv1.DaemonSetSpec
		clientset.PrependReactor("get", "daemonsets", func(clienttesting.Action) (bool, runtime.Object, error) {
			rolling = spec()
			return false, nil, nil
		})

		must(t, restartKubeProxy(t.Context(), &kube.Client{Interface: clientset}, time.Minute))
		hosttest.WantEqual(t, rolling.UpdateStrategy.RollingUpdate.MaxUnavailable.IntValue(), want)
		hosttest.WantEqual(t, rolling.MinReadySeconds, 5)
		hosttest.WantText(t, fmt.Sprint(rolling.Template.Annotations), "installer/restarted:")
		hosttest.WantEqual(t, spec().UpdateStrategy.RollingUpdate.MaxUnavailable.IntValue(), 1)
		hosttest.WantEqual(t, fmt.Sprint(spec().Template.Annotations), fmt.Sprint(rolling.Template.Annotations)) // or the pods would roll twice
	}
}

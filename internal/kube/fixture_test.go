package kube

import (
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

const system = metav1.NamespaceSystem

// cluster adds to the fake clientset what it lacks: selecting pods by node, and evictions.
type cluster struct {
	*Client
	fake    *fake.Clientset
	mu      sync.Mutex
	evicted []string
	// onEvict may refuse an eviction. Otherwise the pod is gone at once.
	onEvict func(name string) error
}

func newCluster(objects ...runtime.Object) *cluster {
	clientset := fake.NewSimpleClientset(objects...)
	c := &cluster{Client: &Client{Interface: clientset}, fake: clientset, onEvict: func(string) error { return nil }}
	pods := corev1.SchemeGroupVersion.WithResource("pods")
	clientset.PrependReactor("list", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		list := must(clientset.Tracker().List(pods, corev1.SchemeGroupVersion.WithKind("Pod"), action.GetNamespace())).(*corev1.PodList)
		list.Items = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
			return !action.(clienttesting.ListAction).GetListRestrictions().Fields.Matches(fields.Set{"spec.nodeName": pod.Spec.NodeName})
		})
		slices.SortFunc(list.Items, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
		return true, list, nil
	})
	clientset.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		name := action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction).Name
		if err := c.onEvict(name); err != nil {
			return true, nil, err
		}
		c.evicted = append(c.evicted, name)
		return true, nil, clientset.Tracker().Delete(pods, action.GetNamespace(), name)
	})
	return c
}

func (c *cluster) add(object runtime.Object) { must(0, c.fake.Tracker().Add(object)) }

func (c *cluster) node(t *testing.T, name string) *corev1.Node {
	return must(c.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{}))
}

func status(ok bool) corev1.ConditionStatus {
	if ok {
		return corev1.ConditionTrue
	}
	return corev1.ConditionFalse
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: system, Name: name} }

func newNode(name string, ready bool) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status(ready)}}},
	}
}

// newPod belongs to the controller of that kind which is named like its app, or to none.
func newPod(name, app, controller, node string, ready bool) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: named(name), Spec: corev1.PodSpec{NodeName: node}}
	pod.UID, pod.Labels = types.UID(name), map[string]string{dnsLabel: app}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: status(ready)}}
	if controller != "" {
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: controller, Name: app, Controller: new(true)}}
	}
	return pod
}

func selecting(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{dnsLabel: app}}
}

func newBudget(name, app string, desired, expected int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: named(name),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: selecting(app)},
		Status:     policyv1.PodDisruptionBudgetStatus{DesiredHealthy: desired, ExpectedPods: expected},
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wantError takes "" for none.
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("error is %v, want %q", err, text)
	}
}

func wantList(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

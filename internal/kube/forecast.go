package kube

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Forecast is what some drains would meet.
type Forecast struct {
	// Losses has, by node, a sentence for each pod that goes only with Drain.AllowLoss.
	Losses map[string][]string
	// EmptyDirs counts, by node, the other pods that have an emptyDir volume.
	EmptyDirs map[string]int
	// Stalls has a sentence for each disruption budget that would hold a drain however long it waited.
	Stalls []string
}

// forecasting is one call of ForecastDrains.
type forecasting struct {
	*Client
	Forecast
	drains map[string]Drain
	// now are the nodes that take pods as they are, and later as the lasting drains leave them.
	now, later []*corev1.Node
}

// ForecastDrains changes nothing. planned gives a copy of a Node the labels and taints that it is going to have.
// With joining set, new nodes will bring room that cannot be judged yet.
func (c *Client) ForecastDrains(
	ctx context.Context, drains []Drain, planned func(*corev1.Node), joining bool,
) (Forecast, error) {
	f := forecasting{Client: c, drains: map[string]Drain{}}
	f.Losses, f.EmptyDirs = map[string][]string{}, map[string]int{}
	for _, drain := range drains {
		f.drains[drain.Node] = drain
	}
	nodes, err := c.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return Forecast{}, fmt.Errorf("listing nodes: %w", err)
	}
	for _, node := range nodes.Items {
		if node.Spec.Unschedulable && !CordonedByUs(&node) {
			continue
		}
		f.now = append(f.now, &node)
		if drain := f.drains[node.Name]; !drain.Lasting || len(drain.Taints) > 0 {
			later := node.DeepCopy()
			planned(later)
			f.later = append(f.later, later)
		}
	}
	pods, err := c.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return Forecast{}, fmt.Errorf("listing pods: %w", err)
	}
	budgets, err := c.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return Forecast{}, fmt.Errorf("listing disruption budgets: %w", err)
	}

	podsIn, budgetsIn := map[string][]corev1.Pod{}, byNamespace(budgets.Items)
	for _, pod := range pods.Items {
		podsIn[pod.Namespace] = append(podsIn[pod.Namespace], pod)
		if err := f.count(ctx, pod); err != nil {
			return Forecast{}, err
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(budgetsIn)) {
		f.Stalls = append(f.Stalls, blocking(budgetsIn[namespace], podsIn[namespace], f.evicts)...)
		for _, b := range budgetsIn[namespace] {
			if err := f.strands(ctx, b, podsIn[namespace], joining); err != nil {
				return Forecast{}, err
			}
		}
	}
	return f.Forecast, nil
}

func (f *forecasting) evicts(pod corev1.Pod) bool {
	drain, drained := f.drains[pod.Spec.NodeName]
	return drained && budgeted(pod) && !drain.spares(pod)
}

func (f *forecasting) count(ctx context.Context, pod corev1.Pod) error {
	if !f.evicts(pod) {
		return nil
	}
	loss, err := f.lossOf(ctx, pod)
	if node := pod.Spec.NodeName; loss != "" {
		f.Losses[node] = append(f.Losses[node], loss)
	} else if hasEmptyDir(pod) {
		f.EmptyDirs[node]++
	}
	return err
}

// strands finds a budget that has more pods with nowhere to go than it lets be down. Those of a node that comes
// back count for that drain alone.
func (f *forecasting) strands(ctx context.Context, b *budget, pods []corev1.Pod, joining bool) error {
	expected, required := b.counts()
	stranded := map[string]int{}
	for _, pod := range pods {
		if b.impossible() != "" || !f.evicts(pod) || !serving(pod) || !b.covers(pod) {
			continue
		}
		turn, nodes := pod.Spec.NodeName, f.now
		if f.drains[turn].Lasting {
			turn, nodes = "", f.later
		}
		placeable, err := f.placeable(ctx, pod, nodes)
		if err != nil {
			return err
		} else if placeable || joining && turn == "" {
			continue
		}
		if stranded[turn]++; stranded[turn] > expected-required {
			f.Stalls = append(f.Stalls, fmt.Sprintf("disruption budget %s/%s would hold pod %s on node %s for ever: "+
				"it needs %d healthy of %d, and the replacements cannot be scheduled, since no other node "+
				"fits their node selector, affinity, tolerations and volumes",
				b.Namespace, b.Name, podName(pod), pod.Spec.NodeName, required, expected))
			return nil
		}
	}
	return nil
}

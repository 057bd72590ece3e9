package kube

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

type budget struct {
	policyv1.PodDisruptionBudget
	selector labels.Selector
	pods     int
}

// blocking returns a sentence for each of a namespace's budgets that allows no eviction even with all its pods
// healthy, or that shares a pod with another.
func blocking(budgets []*budget, pods []corev1.Pod, evicted func(corev1.Pod) bool) []string {
	covers := make([][]*budget, len(pods))
	for i, pod := range pods {
		covers[i] = covering(budgets, pod)
		for _, b := range covers[i] {
			b.pods++
		}
	}
	var sentences []string
	said := map[string]bool{}
	for i, pod := range pods {
		names := strings.Join(budgetNames(covers[i]), " and ")
		if names == "" || said[names] || !evicted(pod) || pod.Status.Phase == corev1.PodPending {
			continue
		}
		where := fmt.Sprintf("pod %s on node %s", podName(pod), pod.Spec.NodeName)
		if len(covers[i]) > 1 {
			sentences = append(sentences, fmt.Sprintf("disruption budgets %s each cover %s, "+
				"and Kubernetes evicts no pod that has more than one; narrow their selectors", names, where))
			said[names] = true
		} else if why := covers[i][0].impossible(); why != "" {
			sentences = append(sentences, fmt.Sprintf("disruption budget %s can never let %s be evicted: %s", names, where, why))
			said[names] = true
		}
	}
	return sentences
}

// budgeted reports whether a drain would evict the pod, and the API would ask its budget.
func budgeted(pod corev1.Pod) bool {
	owner := metav1.GetControllerOf(&pod)
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	stays := static || owner != nil && owner.Kind == "DaemonSet"
	return !stays && !finished(pod) && pod.DeletionTimestamp == nil
}

// counts returns how many pods the budget expects, and how many of them must stay healthy.
func (b *budget) counts() (expected, required int) {
	expected, required = int(b.Status.ExpectedPods), int(b.Status.DesiredHealthy)
	if b.Status.ObservedGeneration < b.Generation {
		// The controller has not caught up, or cannot count this budget's pods.
		expected, required = b.pods, 0
		if n, err := intstr.GetScaledValueFromIntOrPercent(b.Spec.MinAvailable, expected, true); err == nil {
			required = n
		} else if n, err := intstr.GetScaledValueFromIntOrPercent(b.Spec.MaxUnavailable, expected, true); err == nil {
			required = expected - n
		}
	}
	return expected, required
}

// impossible says why the budget would allow no eviction even with all its pods healthy, or returns "".
func (b *budget) impossible() string {
	expected, required := b.counts()
	for _, condition := range b.Status.Conditions {
		if condition.Reason == policyv1.SyncFailedReason {
			return "Kubernetes cannot evaluate it: " + condition.Message
		}
	}
	switch {
	case expected == 0:
		return "it expects no pods, as when they have no controller; give it a whole number as minAvailable"
	case required >= expected:
		return fmt.Sprintf("it needs %d healthy of %d; add a replica or relax the budget", required, expected)
	}
	return ""
}

// parseBudgets leaves out those with an invalid selector, which the API's evictions ignore too.
func parseBudgets(items []policyv1.PodDisruptionBudget) []*budget {
	var budgets []*budget
	for _, item := range items {
		if selector, err := metav1.LabelSelectorAsSelector(item.Spec.Selector); err == nil {
			budgets = append(budgets, &budget{PodDisruptionBudget: item, selector: selector})
		}
	}
	return budgets
}

func byNamespace(items []policyv1.PodDisruptionBudget) map[string][]*budget {
	budgets := map[string][]*budget{}
	for _, b := range parseBudgets(items) {
		budgets[b.Namespace] = append(budgets[b.Namespace], b)
	}
	return budgets
}

// covering takes the budgets of the pod's namespace.
func covering(budgets []*budget, pod corev1.Pod) []*budget {
	return slices.DeleteFunc(slices.Clone(budgets), func(b *budget) bool { return !b.covers(pod) })
}

func (b *budget) covers(pod corev1.Pod) bool { return b.selector.Matches(labels.Set(pod.Labels)) }

func budgetNames(budgets []*budget) []string {
	names := make([]string, len(budgets))
	for i, b := range budgets {
		names[i] = b.Namespace + "/" + b.Name
	}
	return names
}

package kube

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// Tolerates reports whether any of the tolerations covers a taint.
func Tolerates(tolerations []corev1.Toleration, taint corev1.Taint) bool {
	return slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
		return t.ToleratesTaint(klog.Background(), &taint, true)
	})
}

// Repels reports whether a node has a lasting taint that keeps off a pod with these tolerations.
func Repels(node *corev1.Node, tolerations []corev1.Toleration) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		transient := strings.HasPrefix(taint.Key, "node.kubernetes.io/")
		return !transient && taint.Effect != corev1.TaintEffectPreferNoSchedule && !Tolerates(tolerations, taint)
	})
}

// placeable reports whether a pod's replacement might run on another of the nodes. It leaves resources to the
// scheduler, which can make room, so only "no" is certain.
func (c *Client) placeable(ctx context.Context, pod corev1.Pod, nodes []*corev1.Node) (bool, error) {
	reach, err := c.volumeReach(ctx, pod)
	affinity := nodeaffinity.GetRequiredNodeAffinity(&pod)
	return slices.ContainsFunc(nodes, func(node *corev1.Node) bool {
		matches, _ := affinity.Match(node) // a term that cannot be read matches nothing, as for the scheduler
		return matches && node.Name != pod.Spec.NodeName && !Repels(node, pod.Spec.Tolerations) &&
			!slices.ContainsFunc(reach, func(selector *nodeaffinity.LazyErrorNodeSelector) bool {
				reaches, _ := selector.Match(node)
				return !reaches
			})
	}), err
}

// volumeReach returns the node selectors of a pod's persistent volumes.
func (c *Client) volumeReach(ctx context.Context, pod corev1.Pod) ([]*nodeaffinity.LazyErrorNodeSelector, error) {
	var selectors []*nodeaffinity.LazyErrorNodeSelector
	for _, volume := range pod.Spec.Volumes {
		source := volume.PersistentVolumeClaim
		if source == nil {
			continue
		}
		claim, err := c.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, source.ClaimName, metav1.GetOptions{})
		if err != nil || claim.Spec.VolumeName == "" {
			return selectors, IgnoreNotFound(err)
		}
		bound, err := c.CoreV1().PersistentVolumes().Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
		if err != nil {
			return selectors, IgnoreNotFound(err)
		}
		if affinity := bound.Spec.NodeAffinity; affinity != nil && affinity.Required != nil {
			selectors = append(selectors, nodeaffinity.NewLazyErrorNodeSelector(affinity.Required))
		}
	}
	return selectors, nil
}

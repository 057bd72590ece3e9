package kube

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

// lossOf says why evicting a pod destroys something for good, or returns nothing.
func (c *Client) lossOf(ctx context.Context, pod corev1.Pod) (string, error) {
	why, err := c.whyLost(ctx, pod, 0)
	if why == "" {
		return "", err
	}
	return fmt.Sprintf("draining %s deletes pod %s, %s", pod.Spec.NodeName, podName(pod), why), nil
}

// whyLost is told how many pods of the same controller are evicted before this one.
func (c *Client) whyLost(ctx context.Context, pod corev1.Pod, earlier int32) (string, error) {
	owner := metav1.GetControllerOf(&pod)
	switch {
	case finished(pod) || pod.DeletionTimestamp != nil:
	case pod.Annotations[safeToEvict] == "false":
		return "which is marked " + safeToEvict + ": false", nil
	case owner == nil, owner.APIVersion == "v1" && owner.Kind != "ReplicationController":
		return "which no controller brings back", nil
	case owner.APIVersion == "batch/v1" && owner.Kind == "Job":
		job, err := c.BatchV1().Jobs(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
		if err != nil || retriesEviction(job, earlier) {
			return "", IgnoreNotFound(err)
		}
		return "whose Job has no retry left", nil
	}
	return "", nil
}

// retriesEviction reports whether a Job starts another pod after an eviction, which by default counts as a failure.
func retriesEviction(job *batchv1.Job, earlier int32) bool {
	for _, rule := range ptr.Deref(job.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		if slices.ContainsFunc(rule.OnPodConditions, func(on batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
			return on.Type == corev1.DisruptionTarget
		}) && rule.Action != batchv1.PodFailurePolicyActionCount {
			return rule.Action == batchv1.PodFailurePolicyActionIgnore
		}
	}
	return job.Status.Failed+earlier < ptr.Deref(job.Spec.BackoffLimit, 6) &&
		ptr.Deref(job.Spec.BackoffLimitPerIndex, 1) > 0
}

func hasEmptyDir(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool { return volume.EmptyDir != nil })
}

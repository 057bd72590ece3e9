package kube

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func podName(pod corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func podCondition(pod corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func serving(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && podCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func notServing(pod corev1.Pod) bool { return !serving(pod) }

func finished(pod corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func unschedulable(pod corev1.Pod) bool {
	return podCondition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
}

// podState says why a pod is not serving.
func podState(pod corev1.Pod) string {
	subject := "pod " + podName(pod)
	if pod.Spec.NodeName != "" {
		subject += " on " + pod.Spec.NodeName
	}
	switch {
	case pod.DeletionTimestamp != nil && len(pod.Finalizers) > 0:
		return fmt.Sprintf("%s is still terminating, with finalizers %s", subject, strings.Join(pod.Finalizers, ", "))
	case pod.DeletionTimestamp != nil:
		return subject + " is still terminating"
	case unschedulable(pod):
		return subject + " cannot be scheduled: " + podCondition(pod, corev1.PodScheduled).Message
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			return strings.TrimSuffix(fmt.Sprintf("%s is in %s: %s", subject, waiting.Reason, waiting.Message), ": ")
		}
	}
	return subject + " is not ready"
}

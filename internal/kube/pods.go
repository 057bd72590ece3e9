package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"installer/internal/engine"
)

// DeleteNode deletes a Node, if there is one, and the Pods bound to it, which would otherwise linger for a minute.
func (c *Client) DeleteNode(ctx context.Context, name string) error {
	if err := c.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return IgnoreNotFound(err)
	}
	pods, err := c.podsOn(ctx, name)
	for _, pod := range pods {
		// The UID spares a StatefulSet's replacement, which has the same name.
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: &metav1.Preconditions{UID: &pod.UID}}
		err := c.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
		if IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
	return err
}

// AwaitPods waits until there are pods with a part of their name, and each has succeeded or is ready.
func (c *Client) AwaitPods(ctx context.Context, namespace, name string, timeout time.Duration) error {
	return engine.Await(ctx, "the pods of "+name, timeout, func(ctx context.Context) error {
		pods, err := c.podsOf(ctx, namespace, &metav1.LabelSelector{})
		reason := cmp.Or(err, errors.New("there is none"))
		for _, pod := range pods {
			switch {
			case !strings.Contains(pod.Name+"-", name+"-"), pod.Status.Phase == corev1.PodFailed, pod.DeletionTimestamp != nil:
			case finished(pod) || serving(pod):
				reason = nil
			default:
				return fmt.Errorf("%s is %s and not ready", podName(pod), pod.Status.Phase)
			}
		}
		return reason
	})
}

func (c *Client) podsOn(ctx context.Context, node string) ([]corev1.Pod, error) {
	pods, err := c.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

// TouchStaticPods makes a node's kubelet report on its static Pods now. One that found the API down while they
// restarted would leave them looking old or not Ready for over a minute, and no longer, so a failure here is no loss.
func (c *Client) TouchStaticPods(ctx context.Context, node string, names []string) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second) // a full etcd refuses for as long as we would retry
	defer cancel()
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"installer/restarted":%q}}}`, time.Now().Format(time.RFC3339))
	pods := c.CoreV1().Pods(metav1.NamespaceSystem)
	var group sync.WaitGroup
	for _, name := range names {
		group.Go(func() { _, _ = pods.Patch(ctx, name+"-"+node, types.MergePatchType, patch, metav1.PatchOptions{}) })
	}
	group.Wait()
}

func (c *Client) podsOf(ctx context.Context, namespace string, labels *metav1.LabelSelector) ([]corev1.Pod, error) {
	selector, err := metav1.LabelSelectorAsSelector(labels)
	if err != nil {
		return nil, err
	}
	pods, err := c.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	return pods.Items, nil
}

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

// AwaitAPIServers waits until the API servers' mirror Pods all show one image. Until then kubeadm takes some for old,
// and silently leaves the add-ons as they are.
func (c *Client) AwaitAPIServers(ctx context.Context, timeout time.Duration) error {
	const component = "kube-apiserver"
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"component": component}}
	return engine.Await(ctx, "the API servers' Pods to show their version", timeout, func(ctx context.Context) error {
		pods, err := c.podsOf(ctx, metav1.NamespaceSystem, selector)
		var shown []string
		images := map[string]bool{}
		for _, pod := range pods {
			for _, container := range pod.Spec.Containers {
				if container.Name == component {
					shown, images[container.Image] = append(shown, pod.Name+" has "+container.Image), true
				}
			}
		}
		if len(images) > 1 {
			return errors.New(strings.Join(shown, ", "))
		}
		return err
	})
}

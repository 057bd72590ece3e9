package kube

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
)

// AwaitNetworkAgents is AwaitDaemonSet for a pod network, which cannot excuse a node that is not Ready for want of that network.
func (c *Client) AwaitNetworkAgents(ctx context.Context, namespace, name string, timeout time.Duration) error {
	if err := c.AwaitDaemonSet(ctx, namespace, name, timeout); err != nil { // after this, its pods exist
		return err
	}
	return engine.Await(ctx, "DaemonSet "+namespace+"/"+name, timeout, func(ctx context.Context) error {
		set, err := c.AppsV1().DaemonSets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil || set.Status.NumberAvailable >= set.Status.DesiredNumberScheduled {
			return ignoreNotFound(err)
		}
		pods, err := c.podsOf(ctx, namespace, set.Spec.Selector)
		if err != nil {
			return err
		}
		nodes, err := c.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		down := map[string]bool{}
		for i := range nodes.Items {
			down[nodes.Items[i].Name] = !Ready(&nodes.Items[i]) && !lacksNetwork(&nodes.Items[i])
		}
		if i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return notServing(pod) && !down[pod.Spec.NodeName] }); i >= 0 {
			return errors.New(podState(pods[i]))
		}
		return nil
	})
}

func lacksNetwork(node *corev1.Node) bool {
	state := readiness(node)
	return state.Status == corev1.ConditionFalse && strings.Contains(state.Message, "NetworkReady=false")
}

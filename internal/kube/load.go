package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	requests "k8s.io/component-helpers/resource"
)

// Load is what a node has, and what its pods ask for.
type Load struct {
	Capacity, Requested corev1.ResourceList
	// Staying is the part of Requested that a drain leaves on the node.
	Staying corev1.ResourceList
}

// Load adds up the requests of a node's pods, and counts the pods.
func (c *Client) Load(ctx context.Context, name string) (Load, error) {
	node, err := c.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return Load{}, ignoreNotFound(err)
	}
	pods, err := c.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
	if err != nil {
		return Load{}, fmt.Errorf("listing the pods of %s: %w", name, err)
	}
	load := Load{node.Status.Capacity, corev1.ResourceList{}, corev1.ResourceList{}}
	for _, pod := range pods.Items {
		if finished(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		asked := requests.PodRequests(&pod, requests.PodResourcesOptions{})
		asked[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
		if addTo(load.Requested, asked); !budgeted(pod) {
			addTo(load.Staying, asked)
		}
	}
	return load, nil
}

func addTo(total, more corev1.ResourceList) {
	for name, quantity := range more {
		sum := total[name]
		sum.Add(quantity)
		total[name] = sum
	}
}

package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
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
	node, err := c.Node(ctx, name)
	if err != nil {
		return Load{}, IgnoreNotFound(err)
	}
	pods, err := c.podsOn(ctx, name)
	if err != nil {
		return Load{}, fmt.Errorf("listing the pods of %s: %w", name, err)
	}
	load := Load{node.Status.Capacity, corev1.ResourceList{}, corev1.ResourceList{}}
	for _, pod := range pods {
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

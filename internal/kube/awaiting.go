package kube

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
)

// awaitingTaint only states a preference, so no pod stays pending for it.
const awaitingTaint = "installer/awaits-drain"

func isAwaiting(taint corev1.Taint) bool { return taint.Key == awaitingTaint }

// MarkAwaitingDrain has the scheduler prefer other nodes, until Uncordon follows this one's drain.
func (c *Client) MarkAwaitingDrain(ctx context.Context, name string) error {
	return IgnoreNotFound(c.editNode(ctx, name, func(node *corev1.Node) (bool, error) {
		marked := slices.ContainsFunc(node.Spec.Taints, isAwaiting)
		taint := corev1.Taint{Key: awaitingTaint, Effect: corev1.TaintEffectPreferNoSchedule}
		node.Spec.Taints = append(node.Spec.Taints, taint)
		return !marked, nil
	}))
}

func unmarkAwaiting(node *corev1.Node) (changed bool) {
	before := len(node.Spec.Taints)
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isAwaiting)
	return len(node.Spec.Taints) < before
}

// NoneAwaitsDrain takes that mark off the nodes whose drain has not come.
func NoneAwaitsDrain(client func(context.Context) (*Client, error)) engine.Action {
	return engine.Funcs{
		OnCheck: func(ctx context.Context) (changes []engine.Change, _ error) {
			c, err := client(ctx)
			if err != nil {
				return nil, err
			}
			nodes, err := c.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
			if err != nil {
				return nil, err
			}
			for _, node := range nodes.Items {
				if unmarkAwaiting(&node) {
					changes = append(changes, engine.Change{Kind: "node", Name: node.Name, Quiet: true})
				}
			}
			return changes, nil
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			c, err := client(ctx)
			for i := 0; err == nil && i < len(changes); i++ {
				err = IgnoreNotFound(c.editNode(ctx, changes[i].Name, func(node *corev1.Node) (bool, error) {
					return unmarkAwaiting(node), nil
				}))
			}
			return err
		},
	}
}

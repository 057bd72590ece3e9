package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
)

// cordonAnnotation marks a cordon as ours, so that a resumed run lifts it and never the user's.
const cordonAnnotation = "installer/cordoned"

// Ready reports whether the node's Ready condition is true. A nil node is not ready.
func Ready(node *corev1.Node) bool {
	return node != nil && readiness(node).Status == corev1.ConditionTrue
}

// Reporting reports whether the cluster hears from the node's kubelet, Ready or not.
func Reporting(node *corev1.Node) bool { return readiness(node).Status != corev1.ConditionUnknown }

func readiness(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{Message: "its kubelet has not reported yet"}
}

func nodeState(node *corev1.Node) error {
	if Ready(node) {
		return fmt.Errorf("node %s is Ready, with kubelet %s", node.Name, node.Status.NodeInfo.KubeletVersion)
	}
	return errors.New(strings.TrimSuffix("node "+node.Name+" is not Ready: "+readiness(node).Message, ": "))
}

// Node fetches a Node.
func (c *Client) Node(ctx context.Context, name string) (*corev1.Node, error) {
	return c.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
}

// AwaitNode waits until the node exists and satisfies done, and returns it. what completes the words "waiting for".
func (c *Client) AwaitNode(
	ctx context.Context, name, what string, timeout time.Duration, done func(*corev1.Node) bool,
) (found *corev1.Node, err error) {
	err = c.awaitWatching(ctx, c.CoreV1().Nodes(), "metadata.name="+name, what, timeout, func(ctx context.Context) error {
		node, err := c.Node(ctx, name)
		if err != nil {
			return err
		} else if !done(node) {
			return nodeState(node)
		}
		found = node
		return nil
	})
	return found, err
}

// AwaitNodeHeartbeat waits until the node is Ready and its kubelet has renewed its Lease after a time on the
// host's own clock. Ready alone stays true for a while after a kubelet has died. In a cluster that has no pod
// network yet, no node can be Ready, and it is enough that this one lacks nothing else.
func (c *Client) AwaitNodeHeartbeat(ctx context.Context, name string, after time.Time, timeout time.Duration) error {
	return engine.Await(ctx, "the kubelet of "+name+" to report", timeout, func(ctx context.Context) error {
		lease, err := c.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if renewed := lease.Spec.RenewTime; renewed == nil || !renewed.After(after) {
			return fmt.Errorf("no heartbeat since %s", after.UTC().Format(time.RFC3339))
		}
		node, err := c.Node(ctx, name)
		if err != nil || Ready(node) {
			return err
		}
		if lacksOnlyNetwork(node) {
			nodes, err := c.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
			if err != nil || !slices.ContainsFunc(nodes.Items, func(other corev1.Node) bool { return Ready(&other) }) {
				return err
			}
		}
		return nodeState(node)
	})
}

// lacksOnlyNetwork goes by the kubelet's message, which is a list in brackets when there are several causes.
func lacksOnlyNetwork(node *corev1.Node) bool {
	return strings.HasPrefix(readiness(node).Message, "container runtime network not ready")
}

// CordonedByUs reports whether Cordon has marked the node, and Uncordon has yet to run.
func CordonedByUs(node *corev1.Node) bool {
	return node != nil && metav1.HasAnnotation(node.ObjectMeta, cordonAnnotation)
}

// Cordon makes the node unschedulable and marks it in the same write. One that the user has cordoned, or that
// does not exist, is left alone.
func (c *Client) Cordon(ctx context.Context, name string) error {
	return IgnoreNotFound(c.editNode(ctx, name, func(node *corev1.Node) (bool, error) {
		if node.Spec.Unschedulable {
			return false, nil
		}
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, cordonAnnotation, "true")
		return true, nil
	}))
}

const removalAnnotation = "installer/removing"

// BeingRemovedWith returns the names that BeginRemoval has noted on a node.
func BeingRemovedWith(node *corev1.Node) []string {
	if node == nil {
		return nil
	}
	return strings.Fields(node.Annotations[removalAnnotation])
}

// BeginRemoval cordons a node, and notes on it the names of all that the run removes.
func (c *Client) BeginRemoval(ctx context.Context, name string, all []string) error {
	if err := c.Cordon(ctx, name); err != nil {
		return err
	}
	return IgnoreNotFound(c.editNode(ctx, name, func(node *corev1.Node) (bool, error) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, removalAnnotation, strings.Join(all, " "))
		return true, nil
	}))
}

// Uncordon lifts the node's cordon if it is ours, and the mark of MarkAwaitingDrain.
func (c *Client) Uncordon(ctx context.Context, name string) error {
	return IgnoreNotFound(c.editNode(ctx, name, func(node *corev1.Node) (bool, error) {
		if unmarked := unmarkAwaiting(node); !CordonedByUs(node) {
			return unmarked, nil
		}
		node.Spec.Unschedulable = false
		delete(node.Annotations, cordonAnnotation)
		delete(node.Annotations, removalAnnotation)
		return true, nil
	}))
}

// maintenanceAnnotation marks a cordon that only the end of maintenance lifts.
const maintenanceAnnotation = "installer/maintenance"

// InMaintenance reports whether SetMaintenance holds the node cordoned.
func InMaintenance(node *corev1.Node) bool {
	return node != nil && metav1.HasAnnotation(node.ObjectMeta, maintenanceAnnotation)
}

// SetMaintenance cordons a node for maintenance, or ends that. A cordon of the user's stays the user's.
func (c *Client) SetMaintenance(ctx context.Context, name string, held bool) error {
	return c.editNode(ctx, name, func(node *corev1.Node) (bool, error) {
		if usersOwn := node.Spec.Unschedulable && !CordonedByUs(node); held && usersOwn || !held && !InMaintenance(node) {
			return false, nil
		}
		node.Spec.Unschedulable = held
		delete(node.Annotations, cordonAnnotation)
		if delete(node.Annotations, maintenanceAnnotation); held {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, maintenanceAnnotation, "true")
		}
		return true, nil
	})
}

const canaryAnnotation = "installer/canary-of"

// CanaryOf returns the version that the node last passed as an upgrade's canary, or nothing.
func CanaryOf(node *corev1.Node) string {
	if node == nil {
		return ""
	}
	return node.Annotations[canaryAnnotation]
}

// SetCanaryOf stores what CanaryOf returns.
func (c *Client) SetCanaryOf(ctx context.Context, name, version string) error {
	return c.editNode(ctx, name, func(node *corev1.Node) (bool, error) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, canaryAnnotation, version)
		return true, nil
	})
}

func (c *Client) editNode(ctx context.Context, name string, edit func(*corev1.Node) (bool, error)) error {
	if err := Update(ctx, c.CoreV1().Nodes(), name, edit); err != nil {
		return fmt.Errorf("updating node %s: %w", name, err)
	}
	return nil
}

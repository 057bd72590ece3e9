package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"installer/internal/engine"
)

// ReadyPod is a pod that was ready before its node was changed.
type ReadyPod struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	UID       types.UID         `json:"uid"`
	Labels    map[string]string `json:"labels,omitempty"`
	// Owner is the pod's controller, and Local says that it makes one pod for each node.
	Owner types.UID `json:"owner,omitempty"`
	Local bool      `json:"local,omitempty"`
	// Peers counts the ready pods of its kind, itself included.
	Peers int `json:"peers"`
}

// is holds for the same pod, until it is told to leave.
func (one ReadyPod) is(pod corev1.Pod) bool {
	return pod.Namespace == one.Namespace && pod.Name == one.Name && pod.UID == one.UID && pod.DeletionTimestamp == nil
}

// ends reports whether a pod is meant to finish.
func ends(pod corev1.Pod) bool {
	return cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) != corev1.RestartPolicyAlways
}

// ReadyPods lists a node's ready pods. It leaves out those that are meant to end, and the control plane's own.
func (c *Client) ReadyPods(ctx context.Context, node string) (ready []ReadyPod, err error) {
	pods, err := c.podsOn(ctx, node)
	for _, pod := range pods {
		if !serving(pod) || ends(pod) || pod.Namespace == metav1.NamespaceSystem && pod.Labels["tier"] == "control-plane" {
			continue
		}
		one := ReadyPod{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Labels: pod.Labels, Peers: 1}
		if owner := metav1.GetControllerOf(&pod); owner != nil {
			one.Owner, one.Local = owner.UID, owner.Kind == "DaemonSet" || owner.Kind == "Node"
		}
		ready = append(ready, one)
	}
	var counts errgroup.Group
	counts.SetLimit(parallelEvictions)
	for i, one := range ready {
		if one.Owner != "" && !one.Local {
			counts.Go(func() error {
				peers, err := c.peersOf(ctx, one, nil)
				ready[i].Peers = len(slices.DeleteFunc(peers, notServing))
				return err
			})
		}
	}
	return ready, cmp.Or(err, counts.Wait())
}

// peersOf returns the living pods of a pod's kind. For one that is Local it returns those on its node, dead ones too:
// no other node can take their place.
func (c *Client) peersOf(ctx context.Context, one ReadyPod, onNode []corev1.Pod) (pods []corev1.Pod, err error) {
	if pods = slices.Clone(onNode); !one.Local {
		pods, err = c.podsOf(ctx, one.Namespace, &metav1.LabelSelector{MatchLabels: one.Labels})
	}
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return owner == nil || owner.UID != one.Owner || owner.Kind == "Node" && pod.Name != one.Name ||
			!one.Local && (pod.DeletionTimestamp != nil || finished(pod))
	}), err
}

// AwaitReadyAgain waits until each pod is ready again or, if it has left the node, its controller has as many ready
// pods as before. A workload that has shrunk or gone meanwhile needs no more than it has now.
func (c *Client) AwaitReadyAgain(ctx context.Context, node string, before []ReadyPod, timeout time.Duration) error {
	left := slices.Clone(before)
	return engine.AwaitBriskly(ctx, "the node's pods to be ready again", timeout, func(ctx context.Context) error {
		if len(left) == 0 {
			return nil
		}
		pods, err := c.podsOn(ctx, node)
		for err == nil && len(left) > 0 {
			if err = c.readyAgain(ctx, left[0], pods); err == nil {
				left = left[1:]
			}
		}
		return err
	})
}

func (c *Client) readyAgain(ctx context.Context, one ReadyPod, onNode []corev1.Pod) error {
	if i := slices.IndexFunc(onNode, one.is); i >= 0 {
		switch pod := onNode[i]; {
		case serving(pod):
			return nil
		case !finished(pod):
			return errors.New(podState(pod))
		case pod.Status.Reason != "Terminated" && !one.Local: // that reason is a shutdown's
			return engine.Final(fmt.Errorf("pod %s has ended: %s %s", podName(pod), pod.Status.Reason, pod.Status.Message))
		}
	}
	if one.Owner == "" {
		return nil
	}
	peers, err := c.peersOf(ctx, one, onNode)
	unready := slices.DeleteFunc(slices.Clone(peers), serving)
	if err != nil || len(peers)-len(unready) >= min(one.Peers, len(peers)) {
		return err
	}
	return fmt.Errorf("in place of %s, %s", one.Name, podState(unready[0]))
}

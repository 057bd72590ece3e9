package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"installer/internal/engine"
)

// templateGenerationLabel says which version of a DaemonSet's template a pod was made from.
const templateGenerationLabel = "pod-template-generation"

// AwaitDeployment waits until the Deployment is rolled out and available, or does not exist.
func (c *Client) AwaitDeployment(ctx context.Context, namespace, name string, timeout time.Duration) error {
	return engine.Await(ctx, "Deployment "+namespace+"/"+name, timeout, func(ctx context.Context) error {
		_, err := c.RolledOut(ctx, namespace, name)
		return IgnoreNotFound(err)
	})
}

// RolledOut returns no error once a Deployment runs only its current template, and is available.
// Until then it says why not, and returns the Deployment's pods.
func (c *Client) RolledOut(ctx context.Context, namespace, name string) ([]corev1.Pod, error) {
	deployment, err := c.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	want, status := ptr.Deref(deployment.Spec.Replicas, 1), deployment.Status
	if status.ObservedGeneration < deployment.Generation {
		return nil, fmt.Errorf("the controller-manager has not seen generation %d yet", deployment.Generation)
	}
	if status.UpdatedReplicas == want && status.Replicas == want && status.AvailableReplicas >= want {
		return nil, nil
	}
	pods, err := c.podsOf(ctx, namespace, deployment.Spec.Selector)
	if err != nil {
		return nil, err
	}
	err = rolloutState(want, status.UpdatedReplicas, status.AvailableReplicas, pods)
	for _, condition := range status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			err = fmt.Errorf("%w; %s", err, condition.Message)
		}
	}
	return pods, err
}

// AwaitDaemonSet waits until the DaemonSet is rolled out and available on the nodes that are Ready, or does not exist.
func (c *Client) AwaitDaemonSet(ctx context.Context, namespace, name string, timeout time.Duration) error {
	return engine.Await(ctx, "DaemonSet "+namespace+"/"+name, timeout, func(ctx context.Context) error {
		set, err := c.AppsV1().DaemonSets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return IgnoreNotFound(err)
		}
		want, status := set.Status.DesiredNumberScheduled, set.Status
		if status.ObservedGeneration < set.Generation {
			return fmt.Errorf("the controller-manager has not seen generation %d yet", set.Generation)
		}
		manual := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
		if status.NumberAvailable >= want && (manual || status.UpdatedNumberScheduled >= want) {
			return nil
		}
		live, down, err := c.daemonPods(ctx, set, Ready)
		if err != nil {
			return err
		}
		// A misscheduled pod is on a node that the desired number already leaves out.
		down -= int(status.NumberMisscheduled)
		if down > 0 && len(live)+down >= int(want) && !slices.ContainsFunc(live, notServing) {
			outdated := slices.ContainsFunc(live, func(pod corev1.Pod) bool {
				return pod.Labels[templateGenerationLabel] != set.Annotations[appsv1.DeprecatedTemplateGeneration]
			})
			if !outdated || manual {
				return nil
			}
			if stalled(set, down) {
				engine.Warn(ctx, "DaemonSet %s/%s keeps serving with old pods "+
					"until its nodes that are not Ready return or are removed", namespace, name)
				return nil
			}
		}
		return rolloutState(want, status.UpdatedNumberScheduled, status.NumberAvailable, live)
	})
}

// AwaitNetworkAgents is AwaitDaemonSet for a pod network. It also waits for the nodes that are not Ready
// because they lack that network.
func (c *Client) AwaitNetworkAgents(ctx context.Context, namespace, name string, timeout time.Duration) error {
	if err := c.AwaitDaemonSet(ctx, namespace, name, timeout); err != nil { // after this, its pods exist
		return err
	}
	return engine.Await(ctx, "DaemonSet "+namespace+"/"+name, timeout, func(ctx context.Context) error {
		set, err := c.AppsV1().DaemonSets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil || set.Status.NumberAvailable >= set.Status.DesiredNumberScheduled {
			return IgnoreNotFound(err)
		}
		pods, _, err := c.daemonPods(ctx, set, func(node *corev1.Node) bool {
			state := readiness(node)
			return Ready(node) || state.Status == corev1.ConditionFalse && strings.Contains(state.Message, "NetworkReady=false")
		})
		if i := slices.IndexFunc(pods, notServing); i >= 0 {
			return errors.New(podState(pods[i]))
		}
		return err
	})
}

// daemonPods returns a DaemonSet's pods on the nodes that are up, and counts the other nodes that have one.
func (c *Client) daemonPods(
	ctx context.Context, set *appsv1.DaemonSet, up func(*corev1.Node) bool,
) (live []corev1.Pod, down int, err error) {
	pods, err := c.podsOf(ctx, set.Namespace, set.Spec.Selector)
	if err != nil {
		return nil, 0, err
	}
	nodes, err := c.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, 0, err
	}
	for _, node := range nodes.Items {
		onNode := func(pod corev1.Pod) bool { return pod.Spec.NodeName == node.Name }
		if !up(&node) && slices.ContainsFunc(pods, onNode) {
			pods, down = slices.DeleteFunc(pods, onNode), down+1
		}
	}
	return pods, down, nil
}

// stalled reports whether nodes that are down use up the allowance of a rolling update, so that it cannot go on.
func stalled(set *appsv1.DaemonSet, down int) bool {
	allowance := 0
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		for _, bound := range []*intstr.IntOrString{rolling.MaxUnavailable, rolling.MaxSurge} {
			if n, err := intstr.GetScaledValueFromIntOrPercent(bound, int(set.Status.DesiredNumberScheduled), true); err == nil {
				allowance += n
			}
		}
	}
	return down >= allowance
}

func rolloutState(want, updated, available int32, pods []corev1.Pod) error {
	counts := fmt.Sprintf("of %d pods, %d are up to date and %d available", want, updated, available)
	if i := slices.IndexFunc(pods, notServing); i >= 0 {
		return fmt.Errorf("%s; %s", counts, podState(pods[i]))
	}
	return errors.New(counts)
}

// stableLeader is how long a leader must have led. Only then does it start its controllers, which a bad flag can end.
const stableLeader = 6 * time.Second

// AwaitLeaders waits until the controller-manager and the scheduler each have a leader that stays up.
func (c *Client) AwaitLeaders(ctx context.Context, timeout time.Duration) error {
	return c.AwaitLeases(ctx, timeout, "kube-scheduler", "kube-controller-manager")
}

// AwaitLeases waits until each Lease is seen to be renewed by one who has held it for a while.
// Comparing two readings needs no clock.
func (c *Client) AwaitLeases(ctx context.Context, timeout time.Duration, names ...string) error {
	first := map[string]*metav1.MicroTime{}
	return engine.Await(ctx, "the control plane to elect its leaders", timeout, func(ctx context.Context) error {
		var reason error
		for _, name := range names {
			lease, err := c.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				reason = err
				continue
			}
			if _, seen := first[name]; !seen {
				first[name] = lease.Spec.RenewTime
			}
			switch acquired, renewed := lease.Spec.AcquireTime, lease.Spec.RenewTime; {
			case ptr.Deref(lease.Spec.HolderIdentity, "") == "" || renewed == nil || renewed.Equal(first[name]):
				reason = fmt.Errorf("no %s has renewed its Lease", name)
			case acquired != nil && renewed.Sub(acquired.Time) < stableLeader:
				reason = fmt.Errorf("no %s has stayed up as the leader", name)
			}
		}
		return reason
	})
}

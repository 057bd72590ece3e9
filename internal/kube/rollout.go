package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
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
		deployment, err := c.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return ignoreNotFound(err)
		}
		want, status := ptr.Deref(deployment.Spec.Replicas, 1), deployment.Status
		if status.ObservedGeneration < deployment.Generation {
			return fmt.Errorf("the controller-manager has not seen generation %d yet", deployment.Generation)
		}
		if status.UpdatedReplicas == want && status.Replicas == want && status.AvailableReplicas >= want {
			return nil
		}
		pods, err := c.podsOf(ctx, namespace, deployment.Spec.Selector)
		if err != nil {
			return err
		}
		return rolloutState(want, status.UpdatedReplicas, status.AvailableReplicas, pods)
	})
}

// AwaitDaemonSet waits until the DaemonSet is rolled out and available on the nodes that are Ready, or does not exist.
func (c *Client) AwaitDaemonSet(ctx context.Context, namespace, name string, timeout time.Duration) error {
	return engine.Await(ctx, "DaemonSet "+namespace+"/"+name, timeout, func(ctx context.Context) error {
		set, err := c.AppsV1().DaemonSets(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return ignoreNotFound(err)
		}
		want, status := set.Status.DesiredNumberScheduled, set.Status
		if status.ObservedGeneration < set.Generation {
			return fmt.Errorf("the controller-manager has not seen generation %d yet", set.Generation)
		}
		manual := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType
		if status.NumberAvailable >= want && (manual || status.UpdatedNumberScheduled >= want) {
			return nil
		}
		live, down, err := c.podsOnReadyNodes(ctx, set)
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
				engine.Warn(ctx, "DaemonSet %s/%s keeps serving with old pods until its nodes that are not Ready return or are removed", namespace, name)
				return nil
			}
		}
		return rolloutState(want, status.UpdatedNumberScheduled, status.NumberAvailable, live)
	})
}

// podsOnReadyNodes also counts the other nodes that have a pod of the set.
func (c *Client) podsOnReadyNodes(ctx context.Context, set *appsv1.DaemonSet) (live []corev1.Pod, down int, err error) {
	pods, err := c.podsOf(ctx, set.Namespace, set.Spec.Selector)
	if err != nil {
		return nil, 0, err
	}
	nodes, err := c.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, 0, err
	}
	ready, excused := map[string]bool{}, map[string]bool{}
	for i := range nodes.Items {
		ready[nodes.Items[i].Name] = Ready(&nodes.Items[i])
	}
	for _, pod := range pods {
		if isReady, exists := ready[pod.Spec.NodeName]; exists && !isReady {
			excused[pod.Spec.NodeName] = true
		} else {
			live = append(live, pod)
		}
	}
	return live, len(excused), nil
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

func rolloutState(want, updated, available int32, pods []corev1.Pod) error {
	counts := fmt.Sprintf("of %d pods, %d are up to date and %d available", want, updated, available)
	if i := slices.IndexFunc(pods, notServing); i >= 0 {
		return fmt.Errorf("%s; %s", counts, podState(pods[i]))
	}
	return errors.New(counts)
}

// provenLeader is how long a leader must have led. Only then does it start its controllers, which a bad flag can end.
const provenLeader = 6 * time.Second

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
			case acquired != nil && renewed.Sub(acquired.Time) < provenLeader:
				reason = fmt.Errorf("no %s has stayed up as the leader", name)
			}
		}
		return reason
	})
}

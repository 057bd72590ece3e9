package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"installer/internal/engine"
)

// Restart says how the pods that hold the cluster's CA or a token are replaced.
type Restart struct {
	// Drain has the time limit for each pod, and the regard for budgets and data. Its node is not used.
	Drain
	// Before leaves out the pods that are newer, unless it is zero.
	Before time.Time
	// Spare leaves out the pods that would not simply come back: those of Jobs, and the losses. One with a token
	// in its environment is not spared, since nothing can replace that.
	Spare bool
	// Daemons is how many pods of a DaemonSet go at once. Other workloads go one pod at a time.
	Daemons int
}

// Restarts is what a Restart would meet.
type Restarts struct {
	Pods, Spared []corev1.Pod
	// Losses and Stalls are as in a Forecast.
	Losses, Stalls []string
}

// ForecastRestart changes nothing.
func (c *Client) ForecastRestart(ctx context.Context, spec Restart) (found Restarts, err error) {
	pods, err := c.podsOf(ctx, metav1.NamespaceAll, &metav1.LabelSelector{})
	if err != nil {
		return found, err
	}
	tokens, err := c.TokenSecrets(ctx)
	if err != nil {
		return found, err
	}
	isToken := map[string]bool{}
	for _, token := range tokens {
		isToken[token.Namespace+"/"+token.Name] = true
	}
	leaving, podsIn := map[types.UID]bool{}, map[string][]corev1.Pod{}
	siblings := map[types.UID]int32{}
	for _, pod := range pods {
		podsIn[pod.Namespace] = append(podsIn[pod.Namespace], pod)
		old := spec.Before.IsZero() || !pod.CreationTimestamp.After(spec.Before)
		if !old || pod.Spec.NodeName == "" || finished(pod) || pod.DeletionTimestamp != nil || !hasCredentials(pod, isToken) {
			continue
		}
		why, err := c.whyLost(ctx, pod, siblings[ownerOf(pod).UID])
		siblings[ownerOf(pod).UID]++
		switch {
		case err != nil:
			return found, err
		case spec.Spare && (why != "" || ends(pod)) && !hasTokenInEnvironment(pod, isToken):
			found.Spared = append(found.Spared, pod)
			continue
		case why != "":
			found.Losses = append(found.Losses, "the rotation deletes pod "+podName(pod)+", "+why)
		}
		found.Pods, leaving[pod.UID] = append(found.Pods, pod), true
	}
	budgets, err := c.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return found, err
	}
	budgetsIn := byNamespace(budgets.Items)
	for _, namespace := range slices.Sorted(maps.Keys(budgetsIn)) {
		evicted := func(pod corev1.Pod) bool { return leaving[pod.UID] }
		found.Stalls = append(found.Stalls, blocking(budgetsIn[namespace], podsIn[namespace], evicted)...)
	}
	return found, nil
}

// RestartPods evicts those pods as their budgets allow, and lets each workload recover before its next pod goes.
func (c *Client) RestartPods(ctx context.Context, spec Restart) error {
	found, err := c.ForecastRestart(ctx, spec)
	if err != nil {
		return err
	}
	if len(found.Losses) > 0 && !spec.AllowLoss { // they have come since the run was reviewed
		return errors.New(strings.Join(found.Losses, "\n") + "\nremove them, or pass --allow-data-loss")
	}
	engine.Note(ctx, "restarting %d pods", len(found.Pods))
	workloads := map[types.UID][]corev1.Pod{}
	for _, pod := range found.Pods {
		workloads[ownerOf(pod).UID] = append(workloads[ownerOf(pod).UID], pod)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelEvictions)
	for _, pods := range workloads {
		group.Go(func() error {
			width := 1
			if ownerOf(pods[0]).Kind == "DaemonSet" {
				width = max(1, spec.Daemons)
			}
			for batch := range slices.Chunk(pods, width) {
				if err := c.replace(ctx, spec, batch); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// ownerOf returns the pod itself if it has no controller.
func ownerOf(pod corev1.Pod) metav1.OwnerReference {
	return ptr.Deref(metav1.GetControllerOf(&pod), metav1.OwnerReference{UID: pod.UID})
}

// settleTime is how long a controller gets to make a pod, and a pod that an interrupted run has caused to become ready.
const settleTime = 30 * time.Second

// replace evicts some pods of one workload, and waits until it has as many ready as before.
func (c *Client) replace(ctx context.Context, spec Restart, batch []corev1.Pod) error {
	var before []corev1.Pod
	var unread error
	_ = engine.Await(ctx, "the workload of "+podName(batch[0]), settleTime, func(ctx context.Context) error {
		before, unread = c.workload(ctx, batch[0])
		return cmp.Or(unread, firstNotServing(before, func(pod corev1.Pod) bool {
			return pod.DeletionTimestamp != nil || pod.CreationTimestamp.After(spec.Before)
		}))
	}) // a workload that was not whole before must not hold the rotation up
	if unread != nil {
		return unread
	}
	broken := firstNotServing(before, func(pod corev1.Pod) bool { return pod.CreationTimestamp.After(spec.Before) })
	ready := len(slices.DeleteFunc(before, notServing))
	if broken != nil && serving(batch[0]) && ready <= len(batch) {
		return fmt.Errorf("%s is the last of its workload that is ready, and stays while %w", podName(batch[0]), broken)
	}
	if err := c.evictAll(ctx, spec.Drain, batch); err != nil || ends(batch[0]) {
		return err
	}
	gone := time.Now()
	return engine.Await(ctx, "a pod in place of "+podName(batch[0]), spec.Timeout, func(ctx context.Context) error {
		now, err := c.workload(ctx, batch[0])
		unready := firstNotServing(now, func(corev1.Pod) bool { return true })
		switch shrunk := unready == nil && time.Since(gone) > settleTime; {
		case err != nil:
			return err
		case len(slices.DeleteFunc(now, notServing)) >= ready, shrunk, ownerOf(batch[0]).Kind == "":
			return nil
		}
		return cmp.Or(unready, errors.New("its controller has made none"))
	})
}

func (c *Client) evictAll(ctx context.Context, spec Drain, pods []corev1.Pod) error {
	d := c.newDraining(spec)
	d.progressed = time.Now()
	return engine.Await(ctx, "pod "+podName(pods[0])+" to end", spec.Timeout, func(ctx context.Context) (reason error) {
		for _, pod := range pods {
			now, err := c.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
			switch {
			case err != nil:
				reason = cmp.Or(reason, IgnoreNotFound(err))
			case now.UID != pod.UID:
			case now.DeletionTimestamp == nil:
				reason = cmp.Or(d.evict(ctx, pod), reason, errors.New("it is being evicted"))
			default:
				reason = cmp.Or(reason, errors.New(podState(*now)))
			}
		}
		return reason
	})
}

// workload returns the pods of a pod's controller that have not finished.
func (c *Client) workload(ctx context.Context, pod corev1.Pod) ([]corev1.Pod, error) {
	shared := map[string]string{} // other labels may differ from pod to pod
	for _, key := range []string{"pod-template-hash", "app", "k8s-app", "app.kubernetes.io/name"} {
		if value, has := pod.Labels[key]; has {
			shared[key] = value
		}
	}
	pods, err := c.podsOf(ctx, pod.Namespace, &metav1.LabelSelector{MatchLabels: shared})
	return slices.DeleteFunc(pods, func(other corev1.Pod) bool {
		return ownerOf(other).UID != ownerOf(pod).UID || finished(other)
	}), err
}

func firstNotServing(pods []corev1.Pod, counts func(corev1.Pod) bool) error {
	if i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return counts(pod) && notServing(pod) }); i >= 0 {
		return errors.New(podState(pods[i]))
	}
	return nil
}

package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubectl/pkg/drain"

	"installer/internal/engine"
)

const (
	parallelEvictions = 8
	// budgetPatience lets a budget that only waits for a replacement pod have its way, even when it may be ignored.
	budgetPatience = time.Minute
	// timeToStop covers a deleted pod's default grace period.
	timeToStop = 45 * time.Second
)

// draining is one call of Drain.
type draining struct {
	*Client
	node string
	// leaving is fixed at the start: a pod that tolerates the cordon may come back, and must not be chased for ever.
	leaving map[types.UID]bool
	dns     dnsMove
	// deleteBy, if set, is when pods that a budget holds are deleted at the latest.
	deleteBy   time.Time
	left       int
	progressed time.Time // when left last changed
}

// Drain cordons the node, evicts its pods as their disruption budgets allow, and waits until they are gone.
// Cluster DNS goes first, and keeps a ready replica. Static pods and those of DaemonSets stay; pods with emptyDir
// volumes or no controller go. On a node that is not Ready, or is gone, nobody would confirm that a pod has
// stopped, so evicting it is enough.
func (c *Client) Drain(ctx context.Context, node string, timeout time.Duration) error {
	return (&draining{Client: c, node: node}).run(ctx, timeout)
}

// DrainPastBudgets is Drain, but deletes the pods whose eviction a budget still refuses once the drain has stalled.
func (c *Client) DrainPastBudgets(ctx context.Context, node string, timeout time.Duration) error {
	return (&draining{Client: c, node: node, deleteBy: time.Now().Add(timeout - max(timeout/4, timeToStop))}).run(ctx, timeout)
}

func (d *draining) run(ctx context.Context, timeout time.Duration) error {
	if err := d.Cordon(ctx, d.node); err != nil {
		return err
	}
	return d.awaitWatching(ctx, d.CoreV1().Pods(metav1.NamespaceAll), "spec.nodeName="+d.node, "node "+d.node+" to drain", timeout, d.advance)
}

// helper lends us kubectl's choice of pods and its evictions. The loop is ours, since kubectl's outlives its
// context and, on a timeout, does not say which budget refused.
func (d *draining) helper(ctx context.Context) *drain.Helper {
	return &drain.Helper{
		Ctx: ctx, Client: d.Interface, Out: io.Discard, ErrOut: io.Discard,
		Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, GracePeriodSeconds: -1,
	}
}

// advance evicts what it can, and returns what still holds the drain up.
func (d *draining) advance(ctx context.Context) error {
	pods, err := d.remaining(ctx)
	if err != nil {
		return err
	}
	if d.left != len(pods) {
		d.left, d.progressed = len(pods), time.Now()
	}
	if !d.dns.done && (d.dns.served || slices.ContainsFunc(pods, isDNS)) {
		if err := d.moveDNS(ctx); err != nil {
			return err
		}
	}
	if len(pods) == 0 {
		return nil
	}

	refusals := make([]error, len(pods))
	var evictions errgroup.Group
	evictions.SetLimit(parallelEvictions)
	for i, pod := range pods {
		if pod.DeletionTimestamp == nil {
			evictions.Go(func() error {
				refusals[i] = d.evict(ctx, pod)
				return refusals[i]
			})
		}
	}
	if evictions.Wait() != nil {
		return errors.Join(refusals...)
	}

	node, err := d.CoreV1().Nodes().Get(ctx, d.node, metav1.GetOptions{})
	if err != nil || !Ready(node) {
		return ignoreNotFound(err)
	}
	state := "pod " + podName(pods[0]) + " is being evicted"
	if pods[0].DeletionTimestamp != nil {
		state = podState(pods[0])
	}
	return fmt.Errorf("%d left; %s", len(pods), state)
}

// remaining returns the pods that have yet to leave.
func (d *draining) remaining(ctx context.Context) ([]corev1.Pod, error) {
	if d.leaving != nil {
		onNode := fields.OneTermEqualSelector("spec.nodeName", d.node).String()
		list, err := d.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: onNode})
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !d.leaving[pod.UID] }), nil
	}
	list, errs := d.helper(ctx).GetPodsForDeletion(d.node)
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	d.leaving = map[types.UID]bool{}
	for _, pod := range list.Pods() {
		d.leaving[pod.UID] = true
		if metav1.GetControllerOf(&pod) == nil && !finished(pod) {
			engine.Warn(ctx, "pod %s has no controller: nothing will start it again after the drain of %s", podName(pod), d.node)
		}
	}
	return list.Pods(), nil
}

func (d *draining) evict(ctx context.Context, pod corev1.Pod) error {
	err := ignoreNotFound(d.helper(ctx).EvictPod(pod, policyv1.SchemeGroupVersion))
	if err == nil {
		return nil
	}
	// The API refuses with 429 for one budget, and with 500 for several.
	if apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) {
		if list, listErr := d.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{}); listErr == nil {
			if names := budgetNames(covering(parseBudgets(list.Items), pod)); len(names) > 0 {
				return d.held(ctx, pod, strings.Join(names, " and "), err)
			}
		}
	}
	return fmt.Errorf("evicting pod %s: %w", podName(pod), err)
}

// held deals with a pod whose eviction has just been refused for its budgets.
func (d *draining) held(ctx context.Context, pod corev1.Pod, budgets string, refusal error) error {
	state := fmt.Sprintf("pod %s is held by disruption budget %s", podName(pod), budgets)
	switch {
	case d.deleteBy.IsZero():
		return fmt.Errorf("%s (--ignore-disruption-budgets would delete it): %w", state, refusal)
	case time.Since(d.progressed) < budgetPatience && time.Now().Before(d.deleteBy):
		return fmt.Errorf("%s, and will be deleted if that lasts: %w", state, refusal)
	}
	err := d.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
	if err != nil {
		return ignoreNotFound(fmt.Errorf("deleting pod %s: %w", podName(pod), err))
	}
	engine.Warn(ctx, "deleted pod %s against disruption budget %s", podName(pod), budgets)
	return nil
}

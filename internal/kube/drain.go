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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubectl/pkg/drain"

	"installer/internal/engine"
)

const (
	parallelEvictions = 8
	// budgetTimeout lets a budget that only waits for a replacement pod have its way, even when it may be ignored.
	budgetTimeout = time.Minute
	// timeToStop covers a deleted pod's default grace period.
	timeToStop = 45 * time.Second
)

// Drain says how a node is emptied.
type Drain struct {
	Node string
	// Taints, if set, are NoExecute taints that the node is about to get. Pods that tolerate them for good stay.
	Taints []corev1.Taint
	// Lasting says that the pods will not be able to return to the node.
	Lasting bool
	Timeout time.Duration
	// PastBudgets deletes the pods whose eviction a budget still refuses once the drain has stalled.
	PastBudgets bool
	// AllowLoss evicts pods that nothing brings back, and those marked not safe to evict.
	AllowLoss bool
}

// draining is one call of Drain.
type draining struct {
	*Client
	spec Drain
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
// Cluster DNS goes first, and keeps a ready replica. Static pods and those of DaemonSets stay. On a node that is
// not Ready, or is gone, nobody would confirm that a pod has stopped, so evicting it is enough.
func (c *Client) Drain(ctx context.Context, spec Drain) error {
	d := c.newDraining(spec)
	if err := d.Cordon(ctx, d.node); err != nil {
		return err
	}
	pods := d.CoreV1().Pods(metav1.NamespaceAll)
	return d.awaitWatching(ctx, pods, "spec.nodeName="+d.node, "node "+d.node+" to drain", spec.Timeout, d.advance)
}

func (c *Client) newDraining(spec Drain) *draining {
	d := &draining{Client: c, spec: spec, node: spec.Node}
	if spec.PastBudgets {
		d.deleteBy = time.Now().Add(spec.Timeout - max(spec.Timeout/4, timeToStop))
	}
	return d
}

// spares reports whether the drain is only for taints that the pod tolerates.
func (d Drain) spares(pod corev1.Pod) bool {
	lasting := slices.DeleteFunc(slices.Clone(pod.Spec.Tolerations), func(t corev1.Toleration) bool {
		return t.TolerationSeconds != nil
	})
	return len(d.Taints) > 0 && !slices.ContainsFunc(d.Taints, func(t corev1.Taint) bool { return !Tolerates(lasting, t) })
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

	node, err := d.Node(ctx, d.node)
	if err != nil || !Ready(node) {
		return IgnoreNotFound(err)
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
		pods, err := d.podsOn(ctx, d.node)
		return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !d.leaving[pod.UID] }), err
	}
	list, errs := d.helper(ctx).GetPodsForDeletion(d.node)
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	pods := slices.DeleteFunc(list.Pods(), d.spec.spares)
	leaving := map[types.UID]bool{}
	for _, pod := range pods {
		leaving[pod.UID] = true
		loss, err := d.lossOf(ctx, pod)
		if err != nil {
			return nil, err
		}
		if loss != "" && !d.spec.AllowLoss { // it has come since the run was reviewed
			return nil, engine.Final(errors.New(loss + "; move it, or pass --allow-data-loss"))
		}
	}
	d.leaving = leaving
	return pods, nil
}

func (d *draining) evict(ctx context.Context, pod corev1.Pod) error {
	err := IgnoreNotFound(d.helper(ctx).EvictPod(pod, policyv1.SchemeGroupVersion))
	if err == nil {
		return nil
	}
	// The API refuses with 429 for one budget, and with 500 for several.
	if apierrors.IsTooManyRequests(err) || apierrors.IsInternalError(err) {
		if list, listErr := d.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{}); listErr == nil {
			if budgets := covering(parseBudgets(list.Items), pod); len(budgets) > 0 {
				return d.held(ctx, pod, budgets, err)
			}
		}
	}
	return fmt.Errorf("evicting pod %s: %w", podName(pod), err)
}

// held deals with a pod whose eviction has just been refused for its budgets.
func (d *draining) held(ctx context.Context, pod corev1.Pod, holders []*budget, refusal error) error {
	budgets := strings.Join(budgetNames(holders), " and ")
	state := fmt.Sprintf("pod %s is held by disruption budget %s", podName(pod), budgets)
	if cause := d.budgetCause(ctx, holders[0]); cause != "" {
		state += ", while " + cause
	}
	switch {
	case d.deleteBy.IsZero():
		return fmt.Errorf("%s (--ignore-disruption-budgets would delete it): %w", state, refusal)
	case time.Since(d.progressed) < budgetTimeout && time.Now().Before(d.deleteBy):
		return fmt.Errorf("%s, and will be deleted if that lasts: %w", state, refusal)
	}
	err := d.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(string(pod.UID)))
	if err != nil {
		return IgnoreNotFound(fmt.Errorf("deleting pod %s: %w", podName(pod), err))
	}
	engine.Warn(ctx, "deleted pod %s against disruption budget %s", podName(pod), budgets)
	return nil
}

// budgetCause names a pod that a budget is waiting for, such as a replacement that cannot be scheduled.
func (d *draining) budgetCause(ctx context.Context, b *budget) string {
	pods, _ := d.podsOf(ctx, b.Namespace, b.Spec.Selector) // the refusal stands without its cause
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return serving(pod) || finished(pod) })
	if len(pods) == 0 {
		return ""
	}
	return podState(pods[max(0, slices.IndexFunc(pods, unschedulable))])
}

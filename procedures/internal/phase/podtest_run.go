package phase

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/trial"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/procedures/internal/observe"
)

// routePatience is for the routes of a node that has only just become Ready.
const routePatience = 90 * time.Second

var errNoPause = errors.New("the node has no pause image")

// podTrial has a pod on each of some nodes reach the next one's, and resolve a name.
type podTrial struct {
	*observe.Snapshot
	client  *kube.Client
	nodes   []*host.Host
	withDNS bool
	pods    map[string]*trial.Pod
}

func (t *podTrial) run(ctx context.Context) (err error) {
	defer func() { err = errors.Join(err, t.clear(ctx)) }()
	if err := t.client.DeleteTrialPods(ctx); err != nil {
		return err
	}
	if err = t.startAll(ctx); err == nil && len(t.nodes) > 1 {
		err = t.exchange(ctx)
	}
	if err == nil && t.withDNS {
		err = t.resolve(ctx)
	}
	return err
}

// startAll goes on without the nodes that cannot have a pod, since that says nothing about the network.
func (t *podTrial) startAll(ctx context.Context) (err error) {
	t.pods, err = cluster.Gather(ctx, t.nodes, func(ctx context.Context, h *host.Host) (*trial.Pod, error) {
		pod, err := t.start(ctx, h)
		if errors.Is(err, kube.ErrPodRefused) || errors.Is(err, trial.ErrSandboxed) || errors.Is(err, errNoPause) {
			engine.Warn(ctx, "the pod network could not be tested on %s: %v", h.Name, err)
			return nil, nil
		}
		return pod, err
	})
	if err == nil {
		t.nodes = cluster.Filter(t.nodes, func(h *host.Host) bool { return t.pods[h.Name] != nil })
	}
	return err
}

func (t *podTrial) start(ctx context.Context, h *host.Host) (*trial.Pod, error) {
	image, err := containerd.PauseImage(ctx, h, t.Inventory)
	if err != nil {
		return nil, err
	} else if image == "" {
		return nil, errNoPause
	}
	container, addresses, err := t.client.StartTrialPod(ctx, h.Name, image, cluster.NodeTimeout)
	if err != nil {
		return nil, err
	}
	return trial.Enter(ctx, h, container, addresses)
}

func (t *podTrial) exchange(ctx context.Context) error {
	if err := cluster.Each(ctx, t.nodes, func(h *host.Host) error { return t.pods[h.Name].Listen(ctx) }); err != nil {
		return err
	}
	return cluster.Each(ctx, t.nodes, func(h *host.Host) error {
		next := t.nodes[(slices.Index(t.nodes, h)+1)%len(t.nodes)]
		err := engine.Await(ctx, "the pod network", routePatience, func(ctx context.Context) error {
			return t.pods[h.Name].Reach(ctx, t.pods[next.Name])
		})
		if blocked, ok := errors.AsType[*trial.Blocked](err); ok && ctx.Err() == nil {
			return fmt.Errorf("%w\n  likely cause: %s", blocked, blocked.Cause(ctx))
		}
		return err
	})
}

func (t *podTrial) resolve(ctx context.Context) error {
	service, err := t.client.CoreV1().Services(metav1.NamespaceSystem).Get(ctx, "kube-dns", metav1.GetOptions{})
	if err != nil {
		return err
	}
	server, err := netip.ParseAddr(service.Spec.ClusterIP)
	if err != nil {
		return fmt.Errorf("the address of the Service kube-dns: %w", err)
	}
	err = cluster.Each(ctx, t.nodes, func(h *host.Host) error {
		return engine.Await(ctx, "cluster DNS", cluster.NodeTimeout, func(ctx context.Context) error {
			return t.pods[h.Name].Resolve(ctx, server, apiName(t.Config))
		})
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	if down, _ := t.client.DNSIsDown(ctx); down { // the failure is reported either way
		return fmt.Errorf("%w\n  likely cause: no CoreDNS pod is ready; "+
			"see `kubectl -n kube-system logs -l k8s-app=kube-dns`", err)
	}
	return fmt.Errorf("%w\n  likely cause: CoreDNS has no node to run on, the node's kube-proxy does not work, "+
		"or a firewall drops pods' UDP", err)
}

func (t *podTrial) clear(ctx context.Context) error {
	stopped := cluster.Each(ctx, t.nodes, func(h *host.Host) error {
		if _, err := trial.Stop(ctx, h); !errors.Is(err, trial.ErrExpired) { // the wait for DNS may outlast a listener
			return err
		}
		return nil
	})
	if ctx.Err() != nil { // the next run deletes the pods
		return ctx.Err()
	}
	return errors.Join(stopped, t.client.DeleteTrialPods(ctx))
}

// excuse returns why a failure says nothing about the network, or nothing if it does.
func (t *podTrial) excuse(ctx context.Context, failure error) string {
	if _, blocked := errors.AsType[*trial.Blocked](failure); !blocked && !errors.Is(failure, trial.ErrNoAnswer) {
		return ""
	}
	if policy, _ := t.client.TrialPolicy(ctx); policy != "" { // with no answer, the failure stands
		return fmt.Sprintf("the NetworkPolicy %s restricts the test's pods (%v)", policy, failure)
	}
	return ""
}

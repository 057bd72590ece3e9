package phase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubelet"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/operation"
	"installer/internal/remote"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

const defaultBootTimeout = 10 * time.Minute

// Reboot is a rolling reboot's graph while it is built.
type Reboot struct {
	engine.Graph
	*observe.Reboot

	rollout *rollout.Rollout
}

// NewReboot returns an empty graph.
func NewReboot(seen *observe.Reboot) *Reboot {
	return &Reboot{Reboot: seen, rollout: rollout.New(seen.Cluster, seen.Live)}
}

// RecordBoots notes on each host the boot that it is to leave, so that a rerun reboots none twice.
func RecordBoots(r *Reboot) *engine.Step {
	var steps []*engine.Step
	for _, h := range r.Hosts {
		steps = append(steps, r.Add("record boot", h.Name, operation.BeginReboot(h)))
	}
	return r.Barrier("recorded", steps...)
}

// RebootHosts restarts one group.
func RebootHosts(r *Reboot, group string, hosts []*host.Host, last *engine.Step) *engine.Step {
	steps := r.rollout.Roll(&r.Graph, "reboot", hosts, func(h *host.Host) engine.Action { return reboot(r, h) }, last)
	for i, h := range hosts {
		if h.InKubernetes() && h.Is(inventory.Balancer) {
			steps[i].Under(r.rollout.Balancers)
		}
	}
	return r.Barrier(group+" rebooted", append(steps, last)...)
}

// ForgetBoots ends the reboot.
func ForgetBoots(r *Reboot, last *engine.Step) {
	for _, h := range r.Hosts {
		r.Add("forget boot", h.Name, operation.EndReboot(h), last)
	}
}

func reboot(r *Reboot, h *host.Host) engine.Action {
	c, member := r.Cluster, h.Facts.State.Member()
	change := rollout.WithStaticPods(h, engine.Change{
		Kind: "host", Name: h.Name, Summary: "reboot", Drains: member && r.rollout.CanDrain(),
		PausesAPI: h.Is(inventory.Balancer) && len(c.With(inventory.Balancer)) == 1 && len(c.ControlPlanes()) > 0,
	})
	sameBoot := func(ctx context.Context) (bool, error) {
		id, err := bootID(ctx, h)
		return id == h.Facts.BootID, err
	}
	restart := resource.When(sameBoot, change, func(ctx context.Context) error { return restartHost(ctx, r, h) })
	back := quietTask("recovery", func(ctx context.Context) error { return awaitBack(ctx, r, h) }, nil)
	switch {
	case r.Done(h):
		return engine.Sequence{back, resource.If(member, r.rollout.BackInService(h))}
	case member:
		restart = resource.Guarded(r.rollout.OutOfService(h, controlplane.Names()), restart)
		return resource.Guarded(r.rollout.Drained(h), engine.Sequence{restart, back})
	}
	return engine.Sequence{restart, back}
}

// restartHost ends when the host answers from a new boot.
func restartHost(ctx context.Context, r *Reboot, h *host.Host) error {
	if h.Is(inventory.Balancer) {
		if err := r.rollout.Endpoint.Leave(ctx, h); err != nil {
			return err
		}
	}
	engine.Note(ctx, "rebooting")
	// The shutdown may take the connection or the command with it, so only a plain refusal counts.
	err := h.Do(ctx, remote.Command("systemctl", "reboot"))
	if exit, failed := errors.AsType[*remote.ExitError](err); failed && exit.Code < 128 {
		return err
	}
	timeout := cmp.Or(time.Duration(h.Boot.Timeout)*time.Second, defaultBootTimeout)
	err = engine.Await(ctx, "the host to boot", timeout, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		id, err := bootID(ctx, h)
		switch {
		case errors.Is(err, remote.ErrHostKey):
			return engine.Final(err)
		case err == nil && id == h.Facts.BootID:
			return errors.New("it has not gone down yet")
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%w\nonce the host is back, `installer reboot` continues; boot.timeout sets this wait", err)
	}
	return nil
}

// awaitBack waits until a host does again all that it did before. It may approve a serving certificate.
func awaitBack(ctx context.Context, r *Reboot, h *host.Host) error {
	if h.Facts.State.Member() {
		if err := awaitNodeBack(ctx, r.Cluster, h); err != nil {
			return withJournal(ctx, h, err)
		}
	}
	// A balancer that an interrupted run has rebooted may not have listened yet when its facts were read.
	served := balancer.Runs(h) || r.Done(h) && h.Facts.State.Cluster != ""
	if len(r.Cluster.ControlPlanes()) > 0 && h.Is(inventory.Balancer) && served {
		return r.rollout.Endpoint.AwaitServing(ctx, h)
	}
	return nil
}

func awaitNodeBack(ctx context.Context, c *cluster.Cluster, h *host.Host) error {
	id, err := bootID(ctx, h)
	if err == nil {
		err = kubelet.AwaitServing(ctx, h)
	}
	if err == nil && h.Is(inventory.ControlPlane) {
		err = c.AwaitControlPlane(ctx, h)
	}
	if err != nil {
		return err
	}
	// Ready alone may be left over from the last boot.
	booted := func(node *corev1.Node) bool { return node.Status.NodeInfo.BootID == id && kube.Ready(node) }
	if err := c.AwaitNode(ctx, h, "the node to be Ready after its boot", booted); err != nil {
		return err
	}
	if err := c.AwaitHeartbeat(ctx, h); err != nil {
		return err
	}
	return c.AwaitKubelet(ctx, h)
}

func bootID(ctx context.Context, h *host.Host) (string, error) {
	id, err := h.Query(ctx, remote.Command("cat", "/proc/sys/kernel/random/boot_id"))
	return strings.TrimSpace(id), err
}

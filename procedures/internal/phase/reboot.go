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
	"installer/internal/runner"
	"installer/procedures/internal/observe"
)

const defaultBootTimeout = 10 * time.Minute

// Reboot is the graph of a rolling reboot, or of a round of patches, while it is built.
type Reboot struct {
	engine.Graph
	*observe.Reboot

	rollout *rollout.Rollout
}

// NewReboot returns an empty graph.
func NewReboot(seen *observe.Reboot) *Reboot {
	r := &Reboot{Reboot: seen, rollout: rollout.New(seen.Cluster, seen.Live)}
	r.rollout.Repairs = r.rollout.Repairs || seen.Repairs
	return r
}

// Procedure returns the graph as a procedure.
func (r *Reboot) Procedure() *runner.Procedure {
	return &runner.Procedure{Graph: &r.Graph, Cluster: r.Cluster, Rollout: r.rollout}
}

// RecordBoots notes on each host the boot that it is to leave, so that a rerun reboots none twice.
func RecordBoots(r *Reboot) *engine.Step {
	var steps []*engine.Step
	for _, h := range r.Hosts {
		steps = append(steps, r.Add("record boot", h.Name, operation.BeginReboot(h)))
	}
	return r.Barrier("recorded", steps...)
}

// RebootHosts restarts them all.
func RebootHosts(r *Reboot, recorded *engine.Step) *engine.Step {
	return r.roll(operation.RebootTurn, recorded, func(h *host.Host) engine.Action { return reboot(r, h) })
}

// roll takes the canaries, and then the balancers, the control planes and the other workers, a group after another.
func (r *Reboot) roll(name string, start *engine.Step, action func(*host.Host) engine.Action) *engine.Step {
	round, last := r.rollout.Begin(rollout.Round{Step: name, Record: name, Always: true, Start: start}), start
	turn := func(h *host.Host) engine.Action { return round.Turn(h, action(h)) }
	for i, hosts := range [][]*host.Host{r.Balancers, r.ControlPlanes, r.rollout.ByZone(r.Workers)} {
		steps := r.rollout.Roll(&r.Graph, name, hosts, turn, last)
		for i, h := range hosts {
			if h.InKubernetes() && h.Is(inventory.Balancer) {
				steps[i].Under(r.rollout.Balancers)
			}
		}
		last = r.Barrier([]string{"balancers", "control planes", "workers"}[i]+" done", append(steps, last)...)
	}
	return r.Barrier("all done", last, round.Soak(&r.Graph))
}

// ForgetBoots ends the reboot.
func ForgetBoots(r *Reboot, last *engine.Step) {
	for _, h := range r.Hosts {
		r.Add("forget boot", h.Name, operation.EndReboot(h), last)
	}
}

func reboot(r *Reboot, h *host.Host) engine.Action {
	member := h.Facts.State.Member()
	change := rollout.WithStaticPods(h, engine.Change{
		Kind: "host", Name: h.Name, Summary: "reboot", Drains: member && r.rollout.CanDrain(),
		PausesAPI: r.onlyBalancer(h),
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

func (r *Reboot) onlyBalancer(h *host.Host) bool {
	c := r.Cluster
	return h.Is(inventory.Balancer) && len(c.With(inventory.Balancer)) == 1 && len(c.ControlPlanes()) > 0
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
		return fmt.Errorf("%w\nonce the host is back, the same command continues; boot.timeout sets this wait", err)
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
	if len(r.Cluster.ControlPlanes()) > 0 && r.Cluster.Inventory.HasHAProxy(h.Node) && served {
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

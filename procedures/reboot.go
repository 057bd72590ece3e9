package procedures

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubelet"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/preflight"
	"installer/internal/remote"
	"installer/internal/resource"
)

const (
	bootIDPath         = "/proc/sys/kernel/random/boot_id"
	defaultBootTimeout = 10 * time.Minute
)

// rebooting is the procedure behind reboot.
type rebooting struct {
	*cluster.Cluster
	engine.Graph
	limits cluster.Limits
	// recorded is, by host, the boot that an interrupted run set out to leave.
	recorded map[string]string
}

// Reboot restarts the named hosts, or all: balancers, then control planes, then workers, each group in its rolling window.
func Reboot(ctx context.Context, c *cluster.Cluster, names []string) (*Procedure, error) {
	hosts, err := pickHosts(c, names)
	if err != nil {
		return nil, err
	}
	p := &rebooting{Cluster: c}
	if err := p.survey(ctx, hosts); err != nil {
		return nil, err
	}

	var steps []*engine.Step
	for _, h := range hosts {
		record := wait("record", func(ctx context.Context) error { return cluster.BeginReboot(ctx, h) })
		steps = append(steps, p.Add("record boot", h.Name, resource.If(p.recorded[h.Name] == "", record)))
	}
	turn := p.Barrier("recorded", steps...)
	down, up := splitByReadiness(ctx, cluster.Filter(hosts, func(h *host.Host) bool { return h.Is(inventory.ControlPlane) }))
	groups := [][]*host.Host{
		cluster.Filter(hosts, func(h *host.Host) bool { return !h.InKubernetes() }),
		slices.Concat(down, up),
		cluster.Filter(hosts, func(h *host.Host) bool { return h.InKubernetes() && !h.Is(inventory.ControlPlane) }),
	}
	for i, name := range []string{"balancers", "control planes", "workers"} {
		steps = []*engine.Step{turn}
		// What an interrupted run has rebooted must be back before the next host goes.
		for _, h := range slices.Concat(cluster.Filter(groups[i], p.done), cluster.Filter(groups[i], func(h *host.Host) bool { return !p.done(h) })) {
			step := p.Add("reboot", h.Name, p.reboot(h), turn)
			if h.InKubernetes() {
				step.Under(p.limits.For(h))
			}
			if h.Is(inventory.Balancer) {
				step.Under(p.limits.Balancers)
			}
			steps = append(steps, step)
		}
		turn = p.Barrier(name+" rebooted", steps...)
	}
	for _, h := range hosts {
		p.Add("forget boot", h.Name, wait("record", func(ctx context.Context) error { return cluster.EndReboot(ctx, h) }), turn)
	}
	return &Procedure{Graph: &p.Graph}, nil
}

// pickHosts returns the named hosts, or all, in the inventory's order. Each must answer.
func pickHosts(c *cluster.Cluster, names []string) ([]*host.Host, error) {
	var listed []string
	for _, node := range c.Inventory.Nodes {
		listed = append(listed, node.Name)
	}
	if len(names) == 0 {
		names = listed
	}
	for _, name := range names {
		if !slices.Contains(listed, name) {
			return nil, diag.Refuse("the inventory has no node %q; it has %s", name, strings.Join(listed, ", "))
		}
	}
	var report preflight.Report
	for _, absent := range c.Absent {
		if slices.Contains(names, absent.Name) {
			report.Problem(absent.Name, absent.Err.Error(), "run again when it is back, or name the other hosts")
		}
	}
	return cluster.Filter(c.Hosts, func(h *host.Host) bool { return slices.Contains(names, h.Name) }), report.Err()
}

func (p *rebooting) survey(ctx context.Context, hosts []*host.Host) (err error) {
	if err := refuse(preflight.Ownership(p.Cluster, true)); err != nil {
		return err
	}
	if err := refuseUnfinishedUpgrade(ctx, p.Cluster); err != nil {
		return err
	}
	if p.recorded, err = cluster.Gather(ctx, hosts, cluster.BootToLeave); err != nil {
		return err
	}
	if done := cluster.Filter(hosts, p.done); len(done) > 0 {
		engine.Notice(ctx, "continuing an unfinished reboot; already rebooted: %s", strings.Join(cluster.Names(done), ", "))
	}
	p.limits = p.NewLimits(0)
	if len(cluster.Members(p.Nodes())) == 0 {
		return nil
	}
	if err := awaitAPI(ctx, p.Cluster, 2*time.Minute); err != nil {
		return fmt.Errorf("a rolling reboot needs the API: %w", err)
	}
	live, err := p.ReadLive(ctx)
	if err != nil {
		return err
	}
	p.limits = p.NewLimits(unavailableWorkers(live))
	return settle(ctx, preflight.Identities(p.Cluster, live))
}

func (p *rebooting) done(h *host.Host) bool {
	return p.recorded[h.Name] != "" && p.recorded[h.Name] != h.Facts.BootID
}

func (p *rebooting) reboot(h *host.Host) engine.Action {
	member := h.Facts.State.Member()
	change := restartsPlane(h, engine.Change{Kind: "host", Name: h.Name, Summary: "reboot", Drains: member && p.CanDrain()})
	change.PausesAPI = h.Is(inventory.Balancer) && len(p.With(inventory.Balancer)) == 1 && len(p.ControlPlanes()) > 0
	restart := resource.Once(change, func(ctx context.Context) error { return p.restart(ctx, h) })
	back := wait("recovery", func(ctx context.Context) error { return p.awaitBack(ctx, h) })
	switch {
	case p.done(h):
		return engine.Sequence{back, resource.If(member, engine.Sequence{p.InBalancers(h), p.Uncordoned(h)})}
	case member:
		return resource.Guarded(p.Drained(h), engine.Sequence{resource.Guarded(p.Shielded(h, controlplane.Names()), restart), back})
	}
	return engine.Sequence{restart, back}
}

// restart ends when the host answers from a new boot.
func (p *rebooting) restart(ctx context.Context, h *host.Host) error {
	if h.Is(inventory.Balancer) {
		others := cluster.Filter(p.With(inventory.Balancer), func(other *host.Host) bool { return other != h })
		if err := balancer.HandOver(ctx, h, others, p.Inventory); err != nil {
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

// awaitBack waits until a host does again all that it did before.
func (p *rebooting) awaitBack(ctx context.Context, h *host.Host) error {
	if h.Facts.State.Member() {
		if err := p.awaitNode(ctx, h); err != nil {
			return withJournal(ctx, h, err)
		}
	}
	// A balancer that an interrupted run has rebooted may not have listened yet when its facts were read.
	if len(p.ControlPlanes()) > 0 && h.Is(inventory.Balancer) && (balancer.Runs(h) || p.done(h) && h.Facts.State.Cluster != "") {
		return balancer.AwaitServing(ctx, h, p.Inventory)
	}
	return nil
}

func (p *rebooting) awaitNode(ctx context.Context, h *host.Host) error {
	id, err := bootID(ctx, h)
	if err != nil {
		return err
	}
	return inOrder(
		func() error { return kubelet.AwaitServing(ctx, h) },
		func() error {
			return unless(!h.Is(inventory.ControlPlane), func() error {
				return controlplane.AwaitHealthy(ctx, h, kubeadmconfig.HealthTimeout(p.Inventory))
			})
		},
		func() error {
			return withAPI(ctx, p.Cluster, func(client *kube.Client) error {
				// Ready alone may be left over from the last boot.
				_, err := client.AwaitNode(ctx, h.Name, "the node to be Ready after its boot", p.Inventory.Globals.Nodes.Ready.Limit(), func(node *corev1.Node) bool {
					return node.Status.NodeInfo.BootID == id && kube.Ready(node)
				})
				return err
			})
		},
		func() error { return p.AwaitHeartbeat(ctx, h) },
		func() error { return p.AwaitKubelet(ctx, h) },
	)
}

func bootID(ctx context.Context, h *host.Host) (string, error) {
	id, err := h.Query(ctx, remote.Command("cat", bootIDPath))
	return strings.TrimSpace(id), err
}

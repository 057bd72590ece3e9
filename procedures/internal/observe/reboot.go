package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/operation"
	"installer/internal/preflight"
	"installer/internal/rollout"
)

// Reboot is what a rolling reboot starts from.
type Reboot struct {
	Cluster *cluster.Cluster
	// Live is nil if no host is part of a cluster.
	Live *cluster.Live
	// Hosts are the chosen ones, in the inventory's order. The three groups have each of them once, in its turn.
	Hosts, Balancers, ControlPlanes, Workers []*host.Host

	record operation.Record
}

// ForReboot takes the named hosts, or all. Each must answer.
func ForReboot(ctx context.Context, c *cluster.Cluster, names []string) (*Reboot, error) {
	hosts, err := pickHosts(c, names)
	if err != nil {
		return nil, err
	}
	if err := preflight.Ownership(c, true).Refusal(); err != nil {
		return nil, err
	}
	record, err := operation.Read(ctx, c)
	if err := cmp.Or(record.Admit(operation.Reboot), err); err != nil {
		return nil, err
	}
	r := &Reboot{Cluster: c, Hosts: hosts, record: record}
	if done := cluster.Names(cluster.Filter(hosts, r.Done)); len(done) > 0 {
		engine.Notice(ctx, "continuing an unfinished reboot; already rebooted: %s", strings.Join(done, ", "))
	}
	if err := r.readCluster(ctx); err != nil {
		return nil, err
	}
	r.group(rollout.FindOrder(ctx, c, r.Live, hosts).Sort(hosts))
	return r, nil
}

// Done reports whether an interrupted run has rebooted a host.
func (r *Reboot) Done(h *host.Host) bool { return slices.Contains(r.record.Rebooted, h.Name) }

// group puts first what an interrupted run has rebooted, which must be back before the next host goes.
func (r *Reboot) group(hosts []*host.Host) {
	left := cluster.Filter(hosts, func(h *host.Host) bool { return !r.Done(h) })
	for _, h := range slices.Concat(cluster.Filter(hosts, r.Done), left) {
		switch {
		case h.Is(inventory.ControlPlane):
			r.ControlPlanes = append(r.ControlPlanes, h)
		case h.InKubernetes():
			r.Workers = append(r.Workers, h)
		default:
			r.Balancers = append(r.Balancers, h)
		}
	}
}

func (r *Reboot) readCluster(ctx context.Context) (err error) {
	if len(cluster.Members(r.Cluster.Nodes())) == 0 {
		return nil
	}
	if err := awaitAPI(ctx, r.Cluster, 2*time.Minute); err != nil {
		return fmt.Errorf("a rolling reboot needs the API: %w", err)
	}
	if r.Live, err = r.Cluster.ReadLive(ctx); err != nil {
		return err
	}
	return preflight.Identities(r.Cluster, r.Live).Settle(ctx)
}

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

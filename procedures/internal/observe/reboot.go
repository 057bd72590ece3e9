package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/operation"
	"installer/internal/preflight"
	"installer/internal/rollout"
)

// Reboot is what a rolling reboot, or a round of patches, starts from.
type Reboot struct {
	Cluster *cluster.Cluster
	// Live is nil if no host is part of a cluster.
	Live *cluster.Live
	// Hosts are the chosen ones, in the inventory's order. The three groups have each of them once, in its turn.
	Hosts, Balancers, ControlPlanes, Workers []*host.Host
	// Repairs says that one of the control planes among them is down.
	Repairs bool

	record operation.Record
}

// ForReboot takes the named hosts, or the selected ones, or all. Each must answer.
func ForReboot(ctx context.Context, c *cluster.Cluster, names []string) (*Reboot, error) {
	if err := preflight.Ownership(c, true).Refusal(); err != nil {
		return nil, err
	}
	record, err := operation.Enter(ctx, c, operation.Reboot)
	if err != nil {
		return nil, err
	}
	hosts, err := pickHosts(c, names)
	if err != nil {
		return nil, err
	}
	if err := refuseBesideMaintenance(c, hosts); err != nil {
		return nil, err
	}
	r := &Reboot{Cluster: c, Hosts: hosts, record: record}
	if done := cluster.Names(cluster.Filter(hosts, r.Done)); len(done) > 0 {
		engine.Notice(ctx, "continuing an unfinished reboot; already rebooted: %s", strings.Join(done, ", "))
	}
	if err := r.readCluster(ctx); err != nil {
		return nil, err
	}
	order := rollout.FindOrder(ctx, c, r.Live, hosts)
	r.Repairs = order.AnyDown()
	r.group(order.Sort(hosts))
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
		return fmt.Errorf("taking nodes out of service in turn needs the API: %w", err)
	}
	if r.Live, err = r.Cluster.ReadLive(ctx); err != nil {
		return err
	}
	if err := endpoint.RequireMode(r.Cluster.Inventory, r.Live.Cluster); err != nil {
		return err
	}
	return preflight.Identities(r.Cluster, r.Live).Settle(ctx)
}

// refuseBesideMaintenance counts a control plane in maintenance as switched off.
func refuseBesideMaintenance(c *cluster.Cluster, hosts []*host.Host) error {
	left, all := len(c.ControlPlanes())-1, len(c.ControlPlanes())+len(c.AbsentControlPlanes())
	survives := left > all/2 || left > 0 && c.Inventory.ExternalEtcd() != nil
	takes := slices.ContainsFunc(hosts, func(h *host.Host) bool { return h.Is(inventory.ControlPlane) })
	for _, absent := range c.Absent {
		if takes && !survives && absent.Excused && absent.Is(inventory.ControlPlane) {
			return diag.Refuse("%s is in maintenance, and the cluster cannot spare another control plane; "+
				"end that first, or leave the control planes out with --nodes", absent.Name)
		}
	}
	return nil
}

func pickHosts(c *cluster.Cluster, names []string) ([]*host.Host, error) {
	if err := requireListed(c.Inventory, names); err != nil {
		return nil, err
	}
	picked := func(name string) bool {
		return slices.Contains(names, name) || c.Selected[name] || len(names) == 0 && c.Selected == nil
	}
	var report preflight.Report
	for _, absent := range c.Absent {
		if picked(absent.Name) && !absent.Excused {
			report.Problem(absent.Name, absent.Err.Error(), "run again when it is back, or name the other hosts")
		}
	}
	hosts := cluster.Filter(c.Hosts, func(h *host.Host) bool { return picked(h.Name) })
	if len(hosts) == 0 && report.Err() == nil {
		return nil, diag.Refuse("every host that was named is left alone, so there is nothing to do")
	}
	return hosts, report.Err()
}

func requireListed(inv *inventory.Cluster, names []string) error {
	var listed []string
	for _, node := range inv.Nodes {
		listed = append(listed, node.Name)
	}
	for _, name := range names {
		if !slices.Contains(listed, name) {
			return diag.Refuse("the inventory has no node %q; it has %s", name, strings.Join(listed, ", "))
		}
	}
	return nil
}

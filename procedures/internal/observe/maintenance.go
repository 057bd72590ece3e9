package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/etcd"
	"installer/internal/diag"
	"installer/internal/endpoint"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/operation"
	"installer/internal/preflight"
)

// Maintenance is what the start or the end of maintenance starts from.
type Maintenance struct {
	*cluster.Cluster
	// Live is nil if an end finds the API down.
	Live *cluster.Live
	// Names are the nodes' names, sorted, and Targets the nodes in the inventory's order.
	Names   []string
	Targets []inventory.Node
	// Held names the hosts that are in maintenance already.
	Held []string
}

func surveyMaintenance(ctx context.Context, c *cluster.Cluster, names []string) (*Maintenance, error) {
	if err := cmp.Or(requireListed(c.Inventory, names), preflight.Ownership(c, true).Refusal()); err != nil {
		return nil, err
	}
	if len(c.ControlPlanes()) == 0 {
		return nil, errors.Join(cluster.ErrNoCluster, c.RequireAll())
	}
	record, err := operation.Admit(ctx, c, operation.Maintenance)
	m := &Maintenance{Cluster: c, Names: slices.Compact(slices.Sorted(slices.Values(names))), Held: record.Maintenance}
	m.Targets = slices.DeleteFunc(slices.Clone(c.Inventory.Nodes), func(node inventory.Node) bool {
		return !slices.Contains(names, node.Name)
	})
	return m, err
}

// ForMaintenance refuses to take out what the cluster cannot do without.
func ForMaintenance(ctx context.Context, c *cluster.Cluster, names []string) (*Maintenance, error) {
	m, err := surveyMaintenance(ctx, c, names)
	if err != nil {
		return nil, err
	}
	if m.Live, err = c.ReadLive(ctx); err != nil {
		return nil, fmt.Errorf("a drain needs the API: %w", err)
	}
	return m, cmp.Or(m.requireControlPlanes(ctx), m.requireEndpoint())
}

// ForReturn needs the nodes to answer. It does not need the API, which may be waiting for one of them.
func ForReturn(ctx context.Context, c *cluster.Cluster, names []string) (*Maintenance, error) {
	m, err := surveyMaintenance(ctx, c, names)
	if err != nil {
		return nil, err
	}
	var report preflight.Report
	for _, absent := range c.Absent {
		if slices.Contains(names, absent.Name) {
			report.Problem(absent.Name, absent.Err.Error(), "run again when it is back; `installer remove-node` gives it up")
		}
	}
	m.Live, _ = c.ReadLive(ctx) // the steps wait for it
	return m, report.Err()
}

// Staying returns those of the hosts that are in service after this run.
func (m *Maintenance) Staying(hosts []*host.Host) []*host.Host {
	return cluster.Filter(hosts, func(h *host.Host) bool {
		return !slices.Contains(m.Names, h.Name) && !slices.Contains(m.Held, h.Name)
	})
}

func (m *Maintenance) takes(role inventory.Role) bool {
	return slices.ContainsFunc(m.Targets, func(node inventory.Node) bool { return node.Is(role) })
}

// requireControlPlanes counts every host in maintenance as switched off.
func (m *Maintenance) requireControlPlanes(ctx context.Context) error {
	if !m.takes(inventory.ControlPlane) {
		return nil
	}
	staying := m.Staying(m.ControlPlanes())
	if !slices.ContainsFunc(staying, func(h *host.Host) bool {
		return cluster.Ready(ctx, h, kubeadmconfig.LocalAPI(h.Node)) == nil
	}) {
		return diag.Refuse("no ready API server would be left in service")
	}
	if m.Inventory.ExternalEtcd() != nil {
		return nil
	}
	members, err := etcd.Survey(ctx, m.ControlPlanes())
	var out []netip.Addr
	for _, node := range m.Inventory.Nodes {
		if !slices.Contains(cluster.Names(staying), node.Name) {
			out = append(out, node.InternalAddress)
		}
	}
	if err == nil && !members.SurvivesWithout(out...) {
		return diag.Refuse("too few of etcd's %d members would be healthy and in service, which is no quorum",
			len(members.Members))
	}
	return err
}

func (m *Maintenance) requireEndpoint() error {
	inv, balancers := m.Inventory, cluster.Filter(m.Staying(m.With(inventory.Balancer)), balancer.Runs)
	if err := endpoint.RequireMode(inv, m.Live.Cluster); err != nil || inv.NodeLocal() {
		return err
	}
	for _, node := range m.Targets {
		if node.InternalAddress == inv.ControlPlain.Internal {
			return diag.Refuse("every node reaches the API at %s, which is %s", node.InternalAddress, node.Name)
		}
	}
	stays := func(holder inventory.VIPHost) bool { return slices.Contains(cluster.Names(balancers), holder.Name) }
	for _, vip := range inv.VIPs {
		if vip.IP == inv.ControlPlain.Internal && m.takes(inventory.Balancer) && !slices.ContainsFunc(vip.Hosts, stays) {
			return diag.Refuse("every node reaches the API at %s, and no balancer would be left to hold it", vip.IP)
		}
	}
	return nil
}

package observe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"installer/internal/cluster"
	"installer/internal/component/etcd"
	"installer/internal/diag"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/operation"
	"installer/internal/preflight"
)

// Removal is what remove-node starts from.
type Removal struct {
	*cluster.Cluster
	Live *cluster.Live
	// Names are those of the nodes to remove, sorted. Targets has them in their turns.
	Names   []string
	Targets []*Target
	// Held names the hosts in maintenance.
	Held []string
	// EtcdHosts are the hosts that may have a member, the targets' too.
	EtcdHosts []*host.Host
}

// ForRemoval learns what is left of each node.
func ForRemoval(ctx context.Context, c *cluster.Cluster, names []string) (*Removal, error) {
	if len(names) == 0 {
		return nil, diag.Refuse("name the nodes to remove")
	}
	r := &Removal{Cluster: c, Names: slices.Compact(slices.Sorted(slices.Values(names)))}
	if err := r.checkHosts(); err != nil {
		return nil, err
	}
	record, unfinished := operation.Admit(ctx, c, operation.RemoveNode)
	r.Held = record.Maintenance
	for _, h := range c.ControlPlanes() {
		if r.Removes(h.Name) {
			c.Exclude(h)
		}
	}
	if len(c.ControlPlanes()) == 0 {
		return nil, diag.Refuse(
			"that would remove the last control plane that answers; `installer reset` gives the cluster up")
	}
	members, err := r.findTargets(ctx)
	if err != nil {
		return nil, err
	}
	// A dead, fenced or wiped node may be what keeps an upgrade from ending.
	alive := func(t *Target) bool {
		return !t.dead() && !r.IsFenced(t.Name) && (t.Host == nil || !t.Host.Facts.State.Fresh())
	}
	if unfinished != nil && slices.ContainsFunc(r.Targets, alive) {
		return nil, unfinished
	}
	if err := refuseQuorumLoss(r.Targets, members); err != nil {
		return nil, err
	}
	addresses, err := r.endpointAddresses(ctx)
	if err := cmp.Or(err, refuseEndpointLoss(r.Targets, c.Inventory, addresses)); err != nil {
		return nil, err
	}
	r.warn(ctx)
	return r, nil
}

// Removes reports whether a node is one of those to remove.
func (r *Removal) Removes(name string) bool { return slices.Contains(r.Names, name) }

// IsBackend reports whether a target's API server may still get requests.
func (r *Removal) IsBackend(t *Target) bool {
	return t.Member != nil || r.Inventory.ExternalEtcd() != nil && t.Object != nil && t.IsControlPlane()
}

// checkHosts lets another cluster's host be named for removal, since it is then never touched.
func (r *Removal) checkHosts() error {
	findings := preflight.ForeignHosts(r.Cluster).Problems
	staying := slices.DeleteFunc(slices.Clone(findings), func(f preflight.Finding) bool { return r.Removes(f.Host) })
	if err := (preflight.Report{Problems: staying}).Refusal(); err != nil {
		return err
	}
	if len(r.ControlPlanes()) == 0 {
		return errors.Join(cluster.ErrNoCluster, r.RequireAll())
	}
	r.EtcdHosts = cluster.Filter(r.Hosts, func(h *host.Host) bool {
		foreign := slices.ContainsFunc(findings, func(f preflight.Finding) bool { return f.Host == h.Name })
		return h.Facts.State.EtcdData && !foreign && !r.IsFenced(h.Name)
	})
	return nil
}

// findTargets also returns the etcd members that may leave with a node. An external etcd has none.
func (r *Removal) findTargets(ctx context.Context) (members etcd.Cluster, err error) {
	if r.Inventory.ExternalEtcd() == nil {
		if members, err = etcd.Survey(ctx, r.EtcdHosts); err != nil {
			return members, err
		} else if !members.Quorum() {
			return members, diag.Refuse("etcd has no healthy quorum, so nothing can be removed; " +
				"bring its members back, or run `installer restore`")
		}
	}
	if err := awaitAPI(ctx, r.Cluster, 30*time.Second); err != nil {
		return members, err
	}
	if r.Live, err = r.ReadLive(ctx); err != nil {
		return members, err
	}
	if err := endpoint.RequireMode(r.Inventory, r.Live.Cluster); err != nil {
		return members, err
	}
	if r.Inventory.ExternalEtcd() != nil && !r.Live.Cluster.ExternalEtcd() { // the target's member would stay behind
		return members, preflight.Identities(r.Cluster, r.Live).Refusal()
	}
	r.Targets, err = lookUp(r.Names, r.Inventory, r.Live, members)
	for _, t := range r.Targets {
		t.Host, t.spared = r.reach(ctx, t)
		known := slices.ContainsFunc(r.EtcdHosts, func(h *host.Host) bool { return h.InternalAddress == t.InternalAddress })
		if t.Host != nil && !t.Listed && t.Member != nil && !known {
			r.EtcdHosts = append(r.EtcdHosts, t.Host)
		}
	}
	return members, err
}

func refuseQuorumLoss(targets []*Target, members etcd.Cluster) error {
	var addresses []netip.Addr
	for _, t := range targets {
		if t.Member != nil {
			addresses = append(addresses, t.InternalAddress)
		}
	}
	if err := members.CanRemove(addresses...); err != nil {
		return diag.Refuse("%w", err)
	}
	return nil
}

// endpointAddresses asks a node where the endpoint is: the inventory's answer changes once a node leaves the file.
func (r *Removal) endpointAddresses(ctx context.Context) ([]netip.Addr, error) {
	name, _ := endpoint.Split(r.Live.Cluster)
	if address, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{address}, nil
	} else if name == "" {
		return nil, nil
	}
	h := r.ControlPlanes()[0]
	addresses, err := h.Resolve(ctx, name)
	if err == nil && len(addresses) == 0 {
		err = fmt.Errorf("%s cannot resolve the API endpoint %s", h.Name, name)
	}
	return addresses, err
}

// refuseEndpointLoss refuses if nobody would answer at any of the endpoint's addresses afterwards.
func refuseEndpointLoss(targets []*Target, inv *inventory.Cluster, addresses []netip.Addr) (reason error) {
	stays := func(holder inventory.VIPHost) bool {
		return !slices.ContainsFunc(targets, func(t *Target) bool { return t.Name == holder.Name })
	}
	for _, address := range addresses {
		node := slices.IndexFunc(targets, func(t *Target) bool {
			return t.InternalAddress == address || t.Address == address.String()
		})
		vip := slices.IndexFunc(inv.VIPs, func(vip inventory.VIP) bool { return vip.IP == address && len(vip.Hosts) > 0 })
		switch {
		case node >= 0:
			reason = diag.Refuse("every node reaches the API at %s, which is %s; first point the endpoint elsewhere "+
				"with control_plain.internal and `installer apply`", address, targets[node].Name)
		case vip >= 0 && !slices.ContainsFunc(inv.VIPs[vip].Hosts, stays):
			reason = diag.Refuse("every node reaches the API at %s, and no balancer would be left to hold it; "+
				"first add one with `installer apply`", address)
		default:
			return nil
		}
	}
	return reason
}

// warn says before the run what it will leave undone.
func (r *Removal) warn(ctx context.Context) {
	haproxy := r.Inventory.Services.LoadBalancer.HAProxy
	ours := len(r.With(inventory.Balancer)) > 0 && haproxy.KeepConfigsUpdated && haproxy.Config+haproxy.ConfigFile == ""
	public, direct := endpoint.PublicNode(r.Inventory)
	for _, t := range r.Targets {
		if direct && (t.Name == public.Name || t.IsControlPlane() && !t.Listed) {
			engine.Warn(ctx, "a kubeconfig that names %s stops working; once the inventory is without it, "+
				"`installer apply` writes one that names another control plane", t.Name)
		}
		if t.Host == nil {
			engine.Warn(ctx, "%s is not reset: %v\nif it runs again with its old disk it will try to rejoin, "+
				"so reimage it or run `kubeadm reset` on it", t.Name, t.spared)
		}
		if r.IsBackend(t) && !ours && !direct {
			engine.Warn(ctx, "if a balancer configuration of your own lists %s (%s), take it out there",
				t.Name, t.InternalAddress)
		}
	}
	for _, name := range r.Names {
		if !slices.ContainsFunc(r.Targets, func(t *Target) bool { return t.Name == name }) {
			engine.Notice(ctx, "%s was removed by the interrupted run", name)
		}
	}
	for _, absent := range r.Absent {
		if !r.Removes(absent.Name) {
			engine.Warn(ctx, "%s does not answer, and keeps its routes and backends until the next `installer apply`",
				absent.Name)
		}
	}
}

// Unlisted returns the nodes that are in the cluster and not in the inventory.
func (r *Removal) Unlisted() []inventory.Node { return unlistedNodes(r.Inventory, r.Live) }

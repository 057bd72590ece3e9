package procedures

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/cluster"
	"installer/internal/component/certs"
	"installer/internal/component/etcd"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/preflight"
	"installer/internal/remote"
)

// leaver is a node to remove, with what is left of it in the cluster.
type leaver struct {
	// Node has the address that the cluster knows.
	inventory.Node
	listed bool
	object *corev1.Node   // nil if it is gone
	member *etcd.Surveyed // nil if it has none
	// host is nil if it cannot be reset, and spared then says why.
	host   *host.Host
	spared error
}

// isPlane also holds for a node whose role in the file has changed since it joined.
func (l *leaver) isPlane() bool {
	return l.member != nil || l.Is(inventory.ControlPlane) || l.object != nil && cluster.Describe(l.object).Is(inventory.ControlPlane)
}

func (l *leaver) dead() bool {
	return l.host == nil && (errors.Is(l.spared, remote.ErrUnreachable) || !kube.Ready(l.object))
}

// survey learns what is left of each node, and finds every reason not to start.
func (p *removal) survey(ctx context.Context) error {
	strangers := preflight.Strangers(p.Cluster)
	if err := refuse(preflight.Report{Problems: slices.DeleteFunc(slices.Clone(strangers.Problems), func(f preflight.Finding) bool { return p.leaves(f.Host) })}); err != nil {
		return err
	}
	if len(p.ControlPlanes()) == 0 {
		return errors.Join(cluster.ErrNoCluster, p.RequireAll())
	}
	p.etcdHosts = cluster.Filter(p.Hosts, func(h *host.Host) bool {
		return h.Facts.State.EtcdData && !slices.ContainsFunc(strangers.Problems, func(f preflight.Finding) bool { return f.Host == h.Name })
	})
	unfinished := refuseUnfinishedUpgrade(ctx, p.Cluster)
	for _, h := range p.ControlPlanes() {
		if p.leaves(h.Name) {
			p.Exclude(h)
		}
	}
	if len(p.ControlPlanes()) == 0 {
		return diag.Refuse("that would remove the last control plane that answers; `installer reset` gives the cluster up")
	}

	members, err := p.localMembers(ctx)
	if err != nil {
		return err
	}
	if err := awaitAPI(ctx, p.Cluster, 30*time.Second); err != nil {
		return err
	}
	if p.live, err = p.ReadLive(ctx); err != nil {
		return err
	}
	if p.Inventory.ExternalEtcd() != nil && !p.live.Cluster.ExternalEtcd() { // the leaver's member would stay behind
		return refuse(preflight.Identities(p.Cluster, p.live))
	}
	if p.leavers, err = findLeavers(p.names, p.Inventory, p.live, members); err != nil {
		return err
	}
	for _, l := range p.leavers {
		if l.host, l.spared = p.reach(ctx, l); l.host != nil && !l.listed && l.member != nil && !slices.ContainsFunc(p.etcdHosts, at(l.InternalAddress)) {
			p.etcdHosts = append(p.etcdHosts, l.host)
		}
	}
	if unfinished != nil && slices.ContainsFunc(p.leavers, func(l *leaver) bool { return !l.dead() }) {
		return unfinished
	}
	if err := refuseQuorumLoss(p.leavers, members); err != nil {
		return err
	}
	endpoint, err := p.endpointAddresses(ctx)
	if err != nil {
		return err
	}
	return refuseEndpointLoss(p.leavers, p.Inventory, endpoint)
}

// localMembers returns the etcd members that may leave with a node. An external etcd has none.
func (p *removal) localMembers(ctx context.Context) (etcd.Cluster, error) {
	if p.Inventory.ExternalEtcd() != nil {
		return etcd.Cluster{}, nil
	}
	members, err := etcd.Survey(ctx, p.etcdHosts)
	if err == nil && !members.Quorum() {
		err = diag.Refuse("etcd has no healthy quorum, so nothing can be removed; bring its members back, or run `installer restore`")
	}
	return members, err
}

func at(address netip.Addr) func(*host.Host) bool {
	return func(h *host.Host) bool { return h.InternalAddress == address }
}

// findLeavers looks each name up in the inventory, the Nodes and etcd. Unhealthy members come first, so that no removal lowers etcd's reserve.
func findLeavers(names []string, inv *inventory.Cluster, live *cluster.Live, members etcd.Cluster) ([]*leaver, error) {
	var first, rest []*leaver
	for _, name := range names {
		l := &leaver{Node: inventory.Node{Name: name, Roles: []inventory.Role{inventory.ControlPlane}}, object: live.Nodes[name]}
		if l.object != nil {
			l.Node = cluster.Describe(l.object)
		}
		if i := slices.IndexFunc(inv.Nodes, func(node inventory.Node) bool { return node.Name == name }); i >= 0 {
			known := l.InternalAddress
			if l.Node, l.listed = inv.Nodes[i], true; known.IsValid() {
				l.InternalAddress = known
			}
		}
		if l.member = memberOf(l.Node, live, members); l.member != nil && !l.member.IsAt(l.InternalAddress) && l.member.Host == nil {
			l.InternalAddress = peerAddress(l.member.Member)
		} else if l.member != nil && l.member.Host != nil {
			l.InternalAddress = l.member.Host.InternalAddress
		}
		switch {
		case !l.listed && l.object == nil && l.member == nil:
			return nil, diag.Refuse("there is no node %q in the inventory, the cluster or etcd; the cluster has %s",
				name, strings.Join(slices.Sorted(maps.Keys(live.Nodes)), ", "))
		case l.member != nil && !l.InternalAddress.IsValid():
			return nil, diag.Refuse("the etcd member %s has no IP address; remove it with etcdctl first", l.member)
		case l.member != nil && !l.member.Healthy:
			first = append(first, l)
		default:
			rest = append(rest, l)
		}
	}
	return append(first, rest...), nil
}

// memberOf goes by address only for a member that is no other Node's: an address may have been given to a new host.
func memberOf(node inventory.Node, live *cluster.Live, members etcd.Cluster) *etcd.Surveyed {
	if i := slices.IndexFunc(members.Members, func(m etcd.Surveyed) bool { return m.Name == node.Name }); i >= 0 {
		return &members.Members[i]
	}
	if member, found := members.At(node.InternalAddress); found && live.Nodes[member.Name] == nil && node.Is(inventory.ControlPlane) {
		return &member
	}
	return nil
}

func peerAddress(member etcd.Member) netip.Addr {
	for _, peer := range member.PeerURLs {
		if parsed, err := url.Parse(peer); err == nil {
			if address, err := netip.ParseAddr(parsed.Hostname()); err == nil {
				return address
			}
		}
	}
	return netip.Addr{}
}

// reach returns the leaver's host, if it answers and is surely the one meant.
func (p *removal) reach(ctx context.Context, l *leaver) (h *host.Host, err error) {
	if i := slices.IndexFunc(p.Absent, func(a cluster.Absent) bool { return a.Name == l.Name }); i >= 0 {
		return nil, p.Absent[i].Err
	}
	if h = p.Host(l.Name); !l.listed {
		if !l.InternalAddress.IsValid() {
			return nil, errors.New("its address is unknown")
		}
		node, model := l.Node, p.Inventory.Nodes[0]
		node.Login, node.Gateway, node.ConnectTo = model.Login, model.Gateway, l.InternalAddress.String()
		node.HostKey = ""
		if h, err = p.Visit(ctx, node); err != nil {
			return nil, err
		}
	}
	stored, err := certs.Read(ctx, h)
	if err != nil {
		return nil, err
	}
	resetting, err := h.ReadFile(ctx, resettingPath)
	if err != nil {
		return nil, err
	}
	ours := host.State{Cluster: p.Inventory.Name, CA: p.ControlPlanes()[0].Facts.State.CA}
	if err := confirmIdentity(l, h.Facts.State, ours, certs.NodeName(stored), strings.TrimSpace(resetting)); err != nil {
		return nil, err
	}
	return h, nil
}

// confirmIdentity returns why a host must not be wiped as the leaver. kubelet is the name that its kubelet goes by,
// and resetting the one that an interrupted reset has left on it.
func confirmIdentity(l *leaver, found, ours host.State, kubelet, resetting string) error {
	switch {
	case found.Format != "" && found.Format != cluster.StateFormat:
		return errors.New("a newer installer has worked on it")
	case found.Cluster != "" && found.Cluster != ours.Cluster:
		return errors.New("the host at its address belongs to the cluster " + found.Cluster)
	case found.CA != "" && found.CA != ours.CA:
		return errors.New("the host at its address has another cluster's CA")
	case kubelet != "" && kubelet != l.Name:
		return errors.New("the host at its address is the node " + kubelet)
	case !l.listed && found.CA == "" && resetting != l.Name:
		return errors.New("the host at its address does not have this cluster's CA")
	}
	return nil
}

func refuseQuorumLoss(leavers []*leaver, members etcd.Cluster) error {
	var addresses []netip.Addr
	for _, l := range leavers {
		if l.member != nil {
			addresses = append(addresses, l.InternalAddress)
		}
	}
	if err := members.CanRemove(addresses...); err != nil {
		return diag.Refuse("%w", err)
	}
	return nil
}

// endpointAddresses asks a node where the API endpoint is: the inventory's answer changes as soon as a node leaves the file.
func (p *removal) endpointAddresses(ctx context.Context) ([]netip.Addr, error) {
	name, _, _ := net.SplitHostPort(p.live.Cluster.Endpoint())
	if address, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{address}, nil
	} else if name == "" {
		return nil, nil
	}
	h := p.ControlPlanes()[0]
	output, err := h.Query(ctx, remote.Command("getent", "ahosts", name))
	if err != nil {
		return nil, fmt.Errorf("%s cannot resolve the API endpoint %s: %w", h.Name, name, err)
	}
	var addresses []netip.Addr
	for _, word := range strings.Fields(output) {
		if address, err := netip.ParseAddr(word); err == nil && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

// refuseEndpointLoss refuses if nobody would answer at any of the endpoint's addresses afterwards.
func refuseEndpointLoss(leavers []*leaver, inv *inventory.Cluster, endpoint []netip.Addr) error {
	leaves := func(name string) bool {
		return slices.ContainsFunc(leavers, func(l *leaver) bool { return l.Name == name })
	}
	var reason error
	for _, address := range endpoint {
		node := slices.IndexFunc(leavers, func(l *leaver) bool { return l.InternalAddress == address || l.Address == address.String() })
		vip := slices.IndexFunc(inv.VIPs, func(vip inventory.VIP) bool { return vip.IP == address && len(vip.Hosts) > 0 })
		switch {
		case node >= 0:
			reason = diag.Refuse("every node reaches the API at %s, which is %s; first point the endpoint elsewhere with control_plain.internal and `installer apply`",
				address, leavers[node].Name)
		case vip >= 0 && !slices.ContainsFunc(inv.VIPs[vip].Hosts, func(h inventory.VIPHost) bool { return !leaves(h.Name) }):
			reason = diag.Refuse("every node reaches the API at %s, and no balancer would be left to hold it; first add one with `installer apply`", address)
		default:
			return nil
		}
	}
	return reason
}

package observe

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/cluster"
	"installer/internal/component/certs"
	"installer/internal/component/etcd"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/layout"
	"installer/internal/remote"
)

// ResettingPath names the node that a host was, from the start of its reset to the end: its CA is among the first
// things to go.
const ResettingPath = layout.State + "/resetting"

// Target is a node to remove, with what is left of it in the cluster.
type Target struct {
	// Node has the address that the cluster knows.
	inventory.Node
	Listed bool
	Object *corev1.Node   // nil if it is gone
	Member *etcd.Surveyed // nil if it has none
	// Host is nil if it cannot be reset, and spared then says why.
	Host   *host.Host
	spared error
}

// IsControlPlane also holds for a node whose role in the file has changed since it joined.
func (t *Target) IsControlPlane() bool {
	return t.Member != nil || t.Is(inventory.ControlPlane) ||
		t.Object != nil && cluster.Describe(t.Object).Is(inventory.ControlPlane)
}

func (t *Target) dead() bool {
	return t.Host == nil && (errors.Is(t.spared, remote.ErrUnreachable) || !kube.Ready(t.Object))
}

// lookUp looks each name up in the inventory, the Nodes and etcd.
// Unhealthy members come first, so that no removal lowers etcd's reserve.
func lookUp(names []string, inv *inventory.Cluster, live *cluster.Live, members etcd.Cluster) ([]*Target, error) {
	var first, rest []*Target
	var begun []string // an interrupted run may have deleted some of these, so their absence is no typing error
	for _, name := range names {
		begun = append(begun, kube.BeingRemovedWith(live.Nodes[name])...)
	}
	for _, name := range names {
		t := targetNamed(name, inv, live, members)
		switch {
		case !t.Listed && t.Object == nil && t.Member == nil && slices.Contains(begun, name):
		case !t.Listed && t.Object == nil && t.Member == nil:
			return nil, diag.Refuse("there is no node %q in the inventory, the cluster or etcd; the cluster has %s",
				name, strings.Join(slices.Sorted(maps.Keys(live.Nodes)), ", "))
		case t.Member != nil && !t.InternalAddress.IsValid():
			return nil, diag.Refuse("the etcd member %s has no IP address; remove it with etcdctl first", t.Member)
		case t.Member != nil && !t.Member.Healthy:
			first = append(first, t)
		default:
			rest = append(rest, t)
		}
	}
	return append(first, rest...), nil
}

// targetNamed gathers what is known of a node. Its address is etcd's, else its Node's, else the inventory's.
func targetNamed(name string, inv *inventory.Cluster, live *cluster.Live, members etcd.Cluster) *Target {
	t := &Target{Object: live.Nodes[name]}
	t.Node = inventory.Node{Name: name, Roles: []inventory.Role{inventory.ControlPlane}}
	if t.Object != nil {
		t.Node = cluster.Describe(t.Object)
	}
	if i := slices.IndexFunc(inv.Nodes, func(node inventory.Node) bool { return node.Name == name }); i >= 0 {
		known := t.InternalAddress
		if t.Node, t.Listed = inv.Nodes[i], true; known.IsValid() {
			t.InternalAddress = known
		}
	}
	if t.Member = memberOf(t.Node, live, members); t.Member != nil && t.Member.Host != nil {
		t.InternalAddress = t.Member.Host.InternalAddress
	} else if t.Member != nil && !t.Member.IsAt(t.InternalAddress) {
		t.InternalAddress = peerAddress(t.Member.Member)
	}
	return t
}

// memberOf goes by address only for a member that is no other Node's: an address may have been given to a new host.
func memberOf(node inventory.Node, live *cluster.Live, members etcd.Cluster) *etcd.Surveyed {
	if i := slices.IndexFunc(members.Members, func(m etcd.Surveyed) bool { return m.Name == node.Name }); i >= 0 {
		return &members.Members[i]
	}
	member, found := members.At(node.InternalAddress)
	if found && live.Nodes[member.Name] == nil && node.Is(inventory.ControlPlane) {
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

// reach returns the target's host, if it answers and is surely the one meant.
func (r *Removal) reach(ctx context.Context, t *Target) (h *host.Host, err error) {
	if i := slices.IndexFunc(r.Absent, func(a cluster.Absent) bool { return a.Name == t.Name }); i >= 0 {
		return nil, r.Absent[i].Err
	}
	if h = r.Host(t.Name); !t.Listed {
		if !t.InternalAddress.IsValid() {
			return nil, errors.New("its address is unknown")
		}
		node, model := t.Node, r.Inventory.Nodes[0]
		node.Login, node.Gateway, node.ConnectTo = model.Login, model.Gateway, t.InternalAddress.String()
		node.HostKey = ""
		if h, err = r.Visit(ctx, node); err != nil {
			return nil, err
		}
	}
	stored, err := certs.Read(ctx, h)
	if err != nil {
		return nil, err
	}
	resetting, err := h.ReadFile(ctx, ResettingPath)
	if err != nil {
		return nil, err
	}
	ours := host.State{Cluster: r.Inventory.Name, CA: r.ControlPlanes()[0].Facts.State.CA}
	if h.Facts.SharesCA(r.ControlPlanes()[0].Facts) {
		ours.CA = h.Facts.State.CA
	}
	if err := confirmIdentity(t, h.Facts.State, ours, certs.NodeName(stored), strings.TrimSpace(resetting)); err != nil {
		return nil, err
	}
	return h, nil
}

// confirmIdentity returns why a host must not be wiped as the target. kubelet is the name that its kubelet goes by,
// and resetting the one that an interrupted reset has left on it.
func confirmIdentity(t *Target, found, ours host.State, kubelet, resetting string) error {
	switch {
	case found.Format != "" && found.Format != cluster.StateFormat:
		return errors.New("a newer installer has worked on it")
	case found.Cluster != "" && found.Cluster != ours.Cluster:
		return errors.New("the host at its address belongs to the cluster " + found.Cluster)
	case found.CA != "" && found.CA != ours.CA:
		return errors.New("the host at its address has another cluster's CA")
	case kubelet != "" && kubelet != t.Name:
		return errors.New("the host at its address is the node " + kubelet)
	case !t.Listed && found.CA == "" && resetting != t.Name:
		return errors.New("the host at its address does not have this cluster's CA")
	}
	return nil
}

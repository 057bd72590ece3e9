package importer

import (
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strconv"

	"installer/internal/component/system"
	"installer/internal/endpoint"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
)

// endpointAddress is where the cluster's controlPlaneEndpoint leads.
type endpointAddress struct {
	name, port string
	// address is invalid if the cluster has no endpoint, or each node has its own.
	address netip.Addr
	// inHosts says that the nodes have the name from /etc/hosts.
	inHosts bool
}

func (e endpointAddress) onUsualPort() bool { return e.port == strconv.Itoa(kubeadmconfig.APIPort) }

func (s *survey) locateEndpoint(ctx context.Context, first *host.Host) error {
	e := &s.endpoint
	e.name, e.port = endpoint.Split(s.live.Cluster)
	address, err := netip.ParseAddr(e.name)
	if err != nil && e.name != "" {
		addresses, err := first.Resolve(ctx, e.name)
		if err != nil {
			return err
		}
		sameFamily := func(a netip.Addr) bool { return a.Is4() == first.InternalAddress.Is4() }
		if i := slices.IndexFunc(addresses, sameFamily); i >= 0 {
			address = addresses[i]
		}
		if e.inHosts, err = system.InHostsFile(ctx, first, e.name); err != nil {
			return err
		}
	}
	if !address.IsLoopback() {
		e.address = address
	}
	return nil
}

var dnsName = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)

// describeName takes the endpoint's name only where /etc/hosts has it already. We would write it there, and so pin
// a name that DNS may move.
func (s *survey) describeName() {
	e := s.endpoint
	if e.inHosts && e.address.IsValid() && e.onUsualPort() && dnsName.MatchString(e.name) && s.live.Nodes[e.name] == nil {
		put(s.root, e.name, "cluster_name")
		return
	}
	name := s.live.Cluster.Get("clusterName")
	if name == "kubernetes" || name == e.name || !dnsName.MatchString(name) || s.live.Nodes[name] != nil {
		name = "cluster.internal"
	}
	if claimed := s.first.facts.State.Cluster; claimed != "" { // the hosts refuse any other
		put(s.root, claimed, "cluster_name")
		return
	}
	s.comments[put(s.root, name, "cluster_name")] = "It names the kubeconfig's context and the backups. " +
		"Choose another before the first apply, if you like."
}

func (s *survey) describeEndpoint() {
	s.describeVIPs()
	e := s.endpoint
	if e.name == "" {
		s.leftAlone.add("The cluster has no controlPlaneEndpoint, so kubeadm cannot add a control plane to it")
	}
	if !e.address.IsValid() {
		return
	}
	if s.root.Get("cluster_name").String() != e.name {
		if e.inHosts && s.live.Nodes[e.name] == nil { // a new node must find it too
			put(s.root, []any{e.name}, "services", "etc_hosts", e.address.String())
		}
		return
	}
	// The first VIP, balancer or control plane is the default.
	usual := s.machines[0].InternalAddress
	if balancers := s.balancers(); len(s.vips) > 0 {
		usual = s.vips[0].address
	} else if len(balancers) > 0 {
		usual = balancers[0].InternalAddress
	}
	if e.address != usual || len(s.vips) == 0 && len(s.balancers()) > 1 {
		put(s.root, e.address.String(), "control_plain", "internal")
	}
}

package preflight

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"installer/internal/component/trial"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

const (
	fatalSkew   = 30 * time.Second
	notableSkew = 2 * time.Second
	// processNameLength is how much of a program's name the kernel keeps.
	processNameLength = 15
)

func checkAddresses(r *Report, inv *inventory.Cluster, h *host.Host) {
	if !h.Facts.Has("ip") {
		r.Problem(h.Name, "the ip command is missing, so the host's addresses cannot be read",
			"install iproute2 (iproute on RHEL)")
		return
	}
	if _, found := h.Facts.Lookup(h.InternalAddress); !found {
		var present []string
		for _, address := range h.Facts.Addresses {
			if ip := address.Prefix.Addr(); ip.IsGlobalUnicast() {
				present = append(present, ip.String())
			}
		}
		r.Problem(h.Name, fmt.Sprintf("internal_address %s is on none of the host's interfaces", h.InternalAddress),
			"set it to an address that the host has: "+cmp.Or(strings.Join(present, ", "), "it has none"))
	}
	checkSecondaryAddress(r, inv, h)
	for _, vip := range inv.VIPs {
		address, held := h.Facts.Lookup(vip.IP)
		if held && !slices.ContainsFunc(vip.Hosts, func(v inventory.VIPHost) bool { return v.Name == h.Name }) {
			// On a host of ours it is left from an earlier inventory, and this run takes it away.
			r.add(h.Facts.State.Format == "", h.Name,
				fmt.Sprintf("the VIP %s is on %s, and the host is not one of its balancers", vip.IP, address.Interface),
				"choose a free address in vrrp_ips, or take it off the host")
		}
	}
}

func checkSecondaryAddress(r *Report, inv *inventory.Cluster, h *host.Host) {
	_, found := h.Facts.Lookup(h.SecondaryAddress)
	switch candidates := h.SecondaryCandidates(inv); {
	case h.SecondaryAddress.IsValid() && !found:
		r.Problem(h.Name, fmt.Sprintf("secondary_address %s is on none of the host's interfaces", h.SecondaryAddress),
			"set it to an address that the host has")
	case h.SecondaryAddress.IsValid() || !h.InKubernetes() || !inv.DualStack():
	case len(candidates) > 1:
		r.Problem(h.Name, fmt.Sprintf("podSubnet has two IP families, "+
			"and the host has several addresses of the second: %v", candidates),
			"choose one that does not change as the node's secondary_address")
	default:
		r.Problem(h.Name,
			"podSubnet has two IP families, and the interface of internal_address has no address of the second",
			"give the interface one, or name one on another interface as the node's secondary_address")
	}
}

// checkServiceRoute is needed since the kernel looks for a route before kube-proxy rewrites the address, IPVS aside.
func checkServiceRoute(r *Report, inv *inventory.Cluster, h *host.Host) {
	subnets := inv.ServiceSubnets()
	needsRoute := inv.Services.KubeProxy["mode"] != "ipvs" && !kubeadmconfig.SkipsAddon(inv, "kube-proxy")
	if len(subnets) == 0 || h.Facts.State.Member() || !needsRoute {
		return
	}
	if api := subnets[0].Addr().Next(); !h.Facts.HasRoute(api) {
		r.Warning(h.Name, fmt.Sprintf("there is no default route and none to serviceSubnet, "+
			"so pods on the host's network, such as Calico's and flannel's, cannot reach the API at %s", api),
			fmt.Sprintf("add a lasting route to %s on the interface of internal_address; it needs no gateway", subnets[0]))
	}
}

// port is a TCP port that a role needs, with the program that will listen on it.
type port struct {
	number  string
	program string
}

func portsOf(inv *inventory.Cluster, node inventory.Node) []port {
	services := inv.Services
	var ports []port
	if node.Is(inventory.Balancer) {
		ports = append(ports, port{"6443", "haproxy"})
		if services.LoadBalancer.Ingress {
			ports = append(ports, port{"80", "haproxy"}, port{"443", "haproxy"})
		}
	}
	if node.InKubernetes() {
		ports = append(ports, port{cmp.Or(inv.KubeletSetting(node, "port"), "10250"), "kubelet"})
	}
	if node.Is(inventory.ControlPlane) {
		secure := func(component, usual string) string {
			flags := overlay.Get[overlay.Document](services.Kubeadm, component, "extraArgs")
			return cmp.Or(inventory.Setting(flags, services.KubeadmPatches[component], node, "secure-port"), usual)
		}
		ports = append(ports, port{secure("apiServer", "6443"), "kube-apiserver"},
			port{secure("controllerManager", "10257"), "kube-controller-manager"},
			port{secure("scheduler", "10259"), "kube-scheduler"})
		if inv.ExternalEtcd() == nil {
			ports = append(ports, port{"2379", "etcd"}, port{"2380", "etcd"})
		}
	}
	return ports
}

// checkPorts takes a listener for ours by its name only on a host that we have claimed, or in a cluster that exists.
func checkPorts(r *Report, inv *inventory.Cluster, h *host.Host, clusterExists bool) {
	mayBeOurs := clusterExists || h.Facts.State.Cluster != ""
	needed := portsOf(inv, h.Node)
	for _, metrics := range inv.MetricsPorts(h.Node) { // they must be free, but no other host needs to reach them
		needed = append(needed, port{metrics.Number, metrics.Program})
	}
	if inv.HasLocalProxy(h.Node) {
		needed = append(needed, port{strconv.Itoa(inventory.NodeLocalPort), "haproxy"})
	}
	reported := map[string]bool{}
	for _, listener := range h.Facts.Listeners {
		number := strconv.Itoa(int(listener.Address.Port()))
		i := slices.IndexFunc(needed, func(p port) bool { return p.number == number })
		ours := mayBeOurs && slices.ContainsFunc(needed, func(p port) bool {
			return p.number == number && listener.Process == p.program[:min(len(p.program), processNameLength)]
		})
		if i < 0 || ours || reported[number] || listener.Process == trial.Process { // left by a killed run; this one ends it
			continue
		}
		reported[number] = true
		// A member evidently works as it is, perhaps beside a balancer that we do not manage.
		r.add(!h.Facts.State.Member(), h.Name,
			fmt.Sprintf("%s needs port %s, which %s holds", needed[i].program, number,
				cmp.Or(listener.Process, "another process")),
			"stop that program, or move it to another port")
	}
}

// checkSegment names the nodes outside the subnet that most share. A host route's next hop must be on the link.
func checkSegment(r *Report, inv *inventory.Cluster, hosts []*host.Host) {
	if !inv.Plugins.Routed.Install {
		return
	}
	checkOnLink(r, hosts, func(h *host.Host) netip.Addr { return h.InternalAddress })
	if inv.DualStack() {
		checkOnLink(r, hosts, func(h *host.Host) netip.Addr { return h.SecondaryAddress })
	}
}

func checkOnLink(r *Report, hosts []*host.Host, addressOf func(*host.Host) netip.Addr) {
	subnets := map[*host.Host]netip.Prefix{}
	counts := map[netip.Prefix]int{}
	var usual *host.Host
	for _, h := range hosts {
		// DHCPv6 gives an address with no prefix, and leaves the link's to the router's advertisements.
		if address, found := h.Facts.Lookup(addressOf(h)); found && h.InKubernetes() && address.Prefix.Bits() != 128 {
			subnets[h] = address.Prefix.Masked()
			if counts[subnets[h]]++; usual == nil || counts[subnets[h]] > counts[subnets[usual]] {
				usual = h
			}
		}
	}
	for _, h := range hosts {
		subnet, known := subnets[h]
		if known && (!subnet.Contains(addressOf(usual)) || !subnets[usual].Contains(addressOf(h))) {
			r.Problem(h.Name, fmt.Sprintf("plugins.routed needs all nodes on one network segment, "+
				"but this is on %s and %s is on %s", subnet, usual.Name, subnets[usual]),
				"give the nodes internal addresses in one subnet, or use another pod network")
		}
	}
}

// checkClocks compares each host with the median one, so that the odd host is named and not all the others.
func checkClocks(r *Report, hosts []*host.Host) {
	if len(hosts) == 0 {
		return
	}
	byClock := func(a, b *host.Host) int { return cmp.Compare(a.Facts.ClockAhead, b.Facts.ClockAhead) }
	sorted := slices.SortedStableFunc(slices.Values(hosts), byClock)
	median := sorted[len(sorted)/2]
	if other := sorted[(len(sorted)-1)/2]; other.Facts.ClockAhead.Abs() < median.Facts.ClockAhead.Abs() {
		median = other // our own clock breaks the tie
	}
	const fix = "synchronise the clock, with chrony or systemd-timesyncd"
	for _, h := range hosts {
		ahead := h.Facts.ClockAhead - median.Facts.ClockAhead
		if certain := ahead.Abs() - h.Facts.ClockError - median.Facts.ClockError; certain > notableSkew {
			r.add(certain > fatalSkew, h.Name, fmt.Sprintf("the clock is %s that of %s, "+
				"so new certificates and tokens may look invalid", offset(ahead), median.Name), fix)
		}
	}
	if ahead := median.Facts.ClockAhead; ahead.Abs()-median.Facts.ClockError > notableSkew {
		r.Warning("", fmt.Sprintf("the hosts' clocks are %s this machine's", offset(ahead)), fix)
	}
}

func offset(ahead time.Duration) string {
	if ahead < 0 {
		return fmt.Sprint(ahead.Abs().Round(time.Second), " behind")
	}
	return fmt.Sprint(ahead.Round(time.Second), " ahead of")
}

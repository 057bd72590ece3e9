package host

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/inventory"
	"installer/internal/remote"
)

// Settle gives a host whose facts are read what follows from the rest of the inventory: its programs' names, its proxy
// and, in a dual-stack cluster, its secondary address if it has just one to choose from.
func (h *Host) Settle(inv *inventory.Cluster) {
	h.packages = inv.For(h.Node).Services.Packages
	if inv.Proxy.HTTPS != "" {
		h.proxy = ProxyVariables(inv.Proxy, inv.NoProxyWithNodes())
	}
	if !h.SecondaryAddress.IsValid() && h.InKubernetes() && inv.DualStack() {
		if candidates := h.SecondaryCandidates(inv); len(candidates) == 1 {
			h.SecondaryAddress = candidates[0]
		}
	}
}

// IPTables is the program that filters the internal address's IP family.
func (h *Host) IPTables() string {
	if h.InternalAddress.Is6() {
		return "ip6tables"
	}
	return "iptables"
}

// SecondaryCandidates returns the addresses of the other IP family on the internal address's interface, VIPs aside.
func (h *Host) SecondaryCandidates(inv *inventory.Cluster) []netip.Addr {
	internal, _ := h.Facts.Lookup(h.InternalAddress)
	var candidates []netip.Addr
	for _, address := range h.Facts.Addresses {
		ip := address.Prefix.Addr()
		virtual := slices.ContainsFunc(inv.VIPs, func(vip inventory.VIP) bool { return vip.IP == ip })
		if address.Interface == internal.Interface && ip.Is4() != h.InternalAddress.Is4() &&
			ip.IsGlobalUnicast() && !virtual {
			candidates = append(candidates, ip)
		}
	}
	return candidates
}

// ProxyVariables returns a proxy as an environment, in both cases: apt reads only the lower, and Go prefers the upper.
func ProxyVariables(proxy inventory.Proxy, direct []string) map[string]string {
	variables := map[string]string{}
	for name, value := range map[string]string{
		"http_proxy": proxy.HTTP.Reveal(), "https_proxy": proxy.HTTPS.Reveal(), "no_proxy": strings.Join(direct, ","),
	} {
		variables[name], variables[strings.ToUpper(name)] = value, value
	}
	return variables
}

// Outbound gives the inventory's proxy to a command that fetches from outside the cluster.
func (h *Host) Outbound(cmd remote.Cmd) remote.Cmd { return withDefaults(cmd, h.proxy) }

// direct hides the login's own proxy variables from any other command, or kubeadm would copy them into static Pods.
func (h *Host) direct(cmd remote.Cmd) remote.Cmd {
	if h.proxy == nil {
		return cmd
	}
	return withDefaults(cmd, ProxyVariables(inventory.Proxy{}, nil))
}

func withDefaults(cmd remote.Cmd, variables map[string]string) remote.Cmd {
	if variables != nil {
		merged := maps.Clone(variables)
		maps.Copy(merged, cmd.Env)
		cmd.Env = merged
	}
	return cmd
}

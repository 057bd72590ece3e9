package system

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/overlay"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed ufw.sh
var ufwScript string

// allowList are what a host's firewall must let through.
type allowList struct {
	// trusted may send anything. Naming ports instead would miss VRRP and IP-in-IP, which ufw cannot name on every
	// release, and whatever a pod network or a pod on the host's network listens on.
	trusted []netip.Prefix
	// pods are the subnets to which the host forwards. It forwards from all that is trusted if there are any.
	pods []netip.Prefix
	// ports are open to all, as 6443/tcp or 30000-32767/udp.
	ports []string
}

func allowListOf(h *host.Host, inv *inventory.Cluster, peers []*host.Host) allowList {
	var o allowList
	trust := func(address netip.Addr) { o.trusted = append(o.trusted, netip.PrefixFrom(address, address.BitLen())) }
	nodes := slices.Clone(inv.Nodes)
	for _, peer := range peers { // it may have a second address that the inventory does not hold
		nodes = append(nodes, peer.Node)
	}
	for _, node := range nodes {
		for _, address := range node.Addresses() {
			if node.Name != h.Name {
				trust(address)
			}
		}
	}
	for _, vip := range inv.VIPs {
		trust(vip.IP)
	}
	if h.Is(inventory.Balancer) || h.Is(inventory.ControlPlane) {
		o.ports = append(o.ports, "6443/tcp")
	}
	if h.Is(inventory.Balancer) && inv.Services.LoadBalancer.Ingress {
		o.ports = append(o.ports, "80/tcp", "443/tcp")
	}
	for _, port := range inv.MetricsPorts(h.Node) {
		if port.Program != "haproxy" || !h.Facts.System().OldHAProxy { // that one has no exporter
			o.ports = append(o.ports, port.Number+"/tcp")
		}
	}
	if h.InKubernetes() {
		o.pods = inv.PodSubnets()
		o.trusted = append(o.trusted, o.pods...)
		flags := overlay.Get[overlay.Document](inv.Services.Kubeadm, "apiServer", "extraArgs")
		nodePorts := cmp.Or(overlay.Get[string](flags, "service-node-port-range"), "30000-32767")
		var first, last int
		var separator rune
		if count, _ := fmt.Sscanf(nodePorts, "%d%c%d", &first, &separator, &last); count == 3 {
			if separator == '+' {
				last += first
			}
			o.ports = append(o.ports, fmt.Sprintf("%d-%d/tcp", first, last), fmt.Sprintf("%d-%d/udp", first, last))
		}
	}
	slices.SortFunc(o.trusted, netip.Prefix.Compare)
	o.trusted = slices.Compact(o.trusted)
	return o
}

// firewall opens an active firewall for the cluster, and leaves the host's own rules as they are.
// One that has been stopped since keeps ours, or it would cut the node off when it starts again.
func firewall(h *host.Host, inv *inventory.Cluster, peers []*host.Host) engine.Action {
	feature := func(name string, build func(*host.Host, allowList) engine.Action) engine.Action {
		wanted := len(inv.Nodes) > 0 && slices.Contains(slices.Concat(h.Facts.Firewalls, h.Facts.Features), name)
		return optional(h, name, wanted, func() engine.Action {
			if !wanted {
				return build(h, allowList{})
			}
			return build(h, allowListOf(h, inv, peers))
		})
	}
	return Series(feature("firewalld", firewalld), feature("ufw", ufw))
}

const ufwComment = " comment 'installer'"

// ufw gets rules with our comment. One that the host already has stays the host's.
func ufw(h *host.Host, o allowList) engine.Action {
	var wanted []string
	for _, subnet := range o.trusted {
		source := subnet.String()
		if subnet.IsSingleIP() {
			source = subnet.Addr().String()
		}
		if wanted = append(wanted, "allow from "+source); len(o.pods) > 0 {
			wanted = append(wanted, "route allow from "+source)
		}
	}
	for _, subnet := range o.pods {
		wanted = append(wanted, "route allow to "+subnet.String())
	}
	for _, port := range o.ports {
		wanted = append(wanted, "allow "+strings.Replace(port, "-", ":", 1))
	}
	added := h.Probe(remote.Script("ufw", `! command -v ufw >/dev/null || ufw show added`))
	return resource.Probed(added, func(output string) []engine.Change {
		if output == "" { // ufw itself is gone, or it would have printed a heading
			return nil
		}
		missing, stale := slices.Clone(wanted), []string{}
		for line := range strings.Lines(output) {
			rule, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "ufw "), " comment ")
			missing = slices.DeleteFunc(missing, func(other string) bool { return other == rule })
			if strings.Contains(line, ufwComment) && !slices.Contains(wanted, rule) {
				stale = append(stale, rule)
			}
		}
		return append(resource.Changes(engine.Change{Op: engine.Add, Kind: "ufw", Summary: "add"}, missing...),
			resource.Changes(engine.Change{Op: engine.Delete, Kind: "ufw", Summary: "delete"}, stale...)...)
	}, func(ctx context.Context, changes []engine.Change) error {
		cmd := remote.Script("ufw", ufwScript)
		for _, change := range changes {
			rule := change.Name + " comment installer"
			if change.Summary == "delete" {
				rule = strings.Replace(change.Name, "allow", "delete allow", 1)
			}
			cmd.Stdin = append(cmd.Stdin, rule+"\n"...)
		}
		return h.Do(ctx, cmd)
	})
}

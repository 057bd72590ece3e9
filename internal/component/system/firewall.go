package system

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/overlay"
	"installer/internal/remote"
)

// openings are what a host's firewall must let through.
type openings struct {
	// trusted may send anything. Naming ports instead would miss VRRP and IP-in-IP, which ufw cannot name on every
	// release, and whatever a pod network or a pod on the host's network listens on.
	trusted []netip.Prefix
	// pods are the subnets to which the host forwards. It forwards from all that is trusted if there are any.
	pods []netip.Prefix
	// ports are open to all, as 6443/tcp or 30000-32767/udp.
	ports []string
}

func openingsOf(h *host.Host, inv *inventory.Cluster, peers []*host.Host) openings {
	var o openings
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
	if h.InKubernetes() {
		o.pods = inv.PodSubnets()
		o.trusted = append(o.trusted, o.pods...)
		nodePorts := cmp.Or(overlay.Get[string](inv.Services.Kubeadm, "apiServer", "extraArgs", "service-node-port-range"), "30000-32767")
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
	feature := func(name string, build func(*host.Host, openings) engine.Action) engine.Action {
		wanted := len(inv.Nodes) > 0 && slices.Contains(slices.Concat(h.Facts.Firewalls, h.Facts.Features), name)
		return optional(h, name, wanted, func() engine.Action {
			if !wanted {
				return build(h, openings{})
			}
			return build(h, openingsOf(h, inv, peers))
		})
	}
	return Series(feature("firewalld", firewalld), feature("ufw", ufw))
}

const (
	ufwComment = " comment 'installer'"
	ufwScript  = `
set -f
while read -r rule; do
	# shellcheck disable=SC2086 # a rule is words
	ufw $rule </dev/null >/dev/null
done`
)

// ufw gets rules with our comment. One that the host already has stays the host's.
func ufw(h *host.Host, o openings) engine.Action {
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
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			output, err := added.Read(ctx)
			if output == "" { // ufw itself is gone, or it would have printed a heading
				return nil, err
			}
			present := map[string]bool{}
			var stale []engine.Change
			for line := range strings.Lines(output) {
				rule, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "ufw "), " comment ")
				if present[rule] = true; strings.Contains(line, ufwComment) && !slices.Contains(wanted, rule) {
					stale = append(stale, engine.Change{Op: engine.Delete, Kind: "ufw", Name: rule, Summary: "delete"})
				}
			}
			var changes []engine.Change
			for _, rule := range wanted {
				if !present[rule] {
					changes = append(changes, engine.Change{Op: engine.Add, Kind: "ufw", Name: rule, Summary: "add"})
				}
			}
			return append(changes, stale...), err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			cmd := remote.Script("ufw", ufwScript)
			for _, change := range changes {
				rule := change.Name + " comment installer"
				if change.Summary == "delete" {
					rule = strings.Replace(change.Name, "allow", "delete allow", 1)
				}
				cmd.Stdin = append(cmd.Stdin, rule+"\n"...)
			}
			return h.Do(ctx, cmd)
		},
	}
}

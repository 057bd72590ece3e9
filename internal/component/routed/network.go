package routed

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed network.sh
var networkScript string

const (
	routesPath = folder + "/routes"

	printMTU = `
command -v ip >/dev/null || exit 0
device=$(ip -o address show to "$1" | awk '{ print $2; exit }')
[ -z "$device" ] || cat "/sys/class/net/$device/mtu"`
	printPresent = `for path; do [ ! -e "$path" ] || printf '%s\n' "$path"; done`
)

// offLink is how ip refuses a gateway that is not a neighbour.
var offLink = regexp.MustCompile(`invalid gateway|Network is unreachable|No route to host`)

// Peer is a node of the cluster, with the ranges that Kubernetes gave its pods: one for each IP family.
type Peer struct {
	inventory.Node
	PodCIDRs []netip.Prefix
}

type network struct {
	host                           *host.Host
	subnets                        []netip.Prefix
	peers                          func(context.Context) ([]Peer, error)
	boot                           *resource.Files
	live                           []*host.Probe // one for each subnet
	mtu, enabled, routes, conflist *host.Probe
	// What Check found: the text that each file should have, and why the node cannot be set up yet.
	wantRoutes, wantConflist string
	blocked                  error
}

// Network gives a node its CNI configuration, its routes and its packet rules, now and at boot. peers includes the
// node itself; one with no PodCIDRs yet is left out. No change restarts anything.
func Network(h *host.Host, subnets []netip.Prefix, peers func(context.Context) ([]Peer, error)) engine.Action {
	n := &network{
		host: h, subnets: subnets, peers: peers, boot: resource.NewFiles(h, "", bootFiles(subnets)...),
		mtu:     h.Probe(remote.Script("mtu", printMTU, h.InternalAddress.String())),
		enabled: h.Probe(remote.Script("present", printPresent, enabledPath)),
		routes:  h.Probe(host.Cat(routesPath)), conflist: h.Probe(host.Cat(conflistPath)),
	}
	for _, pods := range subnets {
		n.live = append(n.live, h.Probe(remote.Script("routed", networkScript, "show", family(pods))))
	}
	return n
}

func (n *network) Check(ctx context.Context) ([]engine.Change, error) {
	peers, err := n.peers(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := n.boot.Check(ctx)
	if err != nil {
		return nil, err
	}
	found, err := n.host.ReadAll(ctx, append([]*host.Probe{n.mtu, n.enabled, n.routes, n.conflist}, n.live...)...)
	if err != nil {
		return nil, err
	}
	linkMTU, enabled, routes, conflist, live := found[0], found[1], found[2], found[3], strings.Join(found[4:], "")
	var own []netip.Prefix
	gateways := make(map[string]string, len(peers))
	for _, peer := range peers {
		for _, pods := range peer.PodCIDRs {
			if peer.Name == n.host.Name {
				own = append(own, pods)
			} else if gateway := peer.AddressLike(pods.Addr()); gateway.IsValid() {
				gateways[pods.String()] = gateway.String()
			}
		}
	}
	mtu, _ := strconv.Atoi(strings.TrimSpace(linkMTU))
	switch n.blocked = nil; {
	case len(n.subnets) == 0:
		n.blocked = errors.New("the cluster has no podSubnet, which plugins.routed needs")
	case len(own) == 0:
		n.blocked = fmt.Errorf("node %s has no pod range yet", n.host.Name)
	case mtu == 0:
		n.blocked = fmt.Errorf("no interface of %s has the address %s", n.host.Name, n.host.InternalAddress)
	}
	if n.blocked != nil { // a plan shows this for a node that has yet to join
		const summary = "write once the node has joined"
		return append(changes, engine.Change{Op: engine.Add, Kind: "file", Name: conflistPath, Summary: summary}), nil
	}

	n.wantRoutes, n.wantConflist = routesFile(gateways), conflistFile(mtu, own)
	drift := n.liveChanges(live, gateways)
	if routes != n.wantRoutes {
		// The changes to the live routes, if there are any, already say it.
		changes = append(changes, engine.Change{
			Op: replacing(routes), Kind: "file", Name: routesPath, Summary: "update", Quiet: len(drift) > 0,
		})
	}
	changes = append(changes, drift...)
	if enabled == "" {
		name := strings.TrimSuffix(unitName, ".service")
		changes = append(changes, engine.Change{Op: engine.Add, Kind: "service", Name: name, Summary: "enable"})
	}
	if conflist != n.wantConflist {
		changes = append(changes,
			engine.Change{Kind: "file", Name: conflistPath, Summary: "write", Before: conflist, After: n.wantConflist})
	}
	if len(changes) == 0 {
		n.wantRoutes = "" // every node would keep a line for every other
	}
	return changes, nil
}

func (n *network) liveChanges(live string, gateways map[string]string) []engine.Change {
	routes := make(map[string]string, len(gateways))
	var liveRules, wantRules string
	for line := range strings.Lines(live) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[0] == "route" {
			routes[fields[1]] = fields[2]
		} else if text, ok := strings.CutPrefix(line, "rule "); ok {
			liveRules += text
		}
	}
	var wrong []string
	for pods, gateway := range gateways {
		if routes[pods] == gateway {
			delete(routes, pods)
		} else {
			wrong = append(wrong, pods)
		}
	}
	slices.Sort(wrong)
	changes := make([]engine.Change, 0, len(wrong))
	for _, pods := range wrong {
		changes = append(changes, engine.Change{
			Op: replacing(routes[pods]), Kind: "route", Name: pods, Summary: "via " + gateways[pods],
		})
		delete(routes, pods)
	}
	for _, pods := range slices.Sorted(maps.Keys(routes)) {
		changes = append(changes, engine.Change{Op: engine.Delete, Kind: "route", Name: pods, Summary: "remove"})
	}
	for _, pods := range n.subnets {
		for _, rule := range rules(pods) {
			wantRules += rule.table + " " + rule.text + "\n"
		}
	}
	if liveRules != wantRules {
		changes = append(changes,
			engine.Change{Kind: "firewall", Name: chain, Summary: "update", Before: liveRules, After: wantRules})
	}
	return changes
}

// replacing returns the operation that puts something in the place of before, which may be nothing.
func replacing(before string) engine.Op {
	if before == "" {
		return engine.Add
	}
	return engine.Modify
}

// Apply writes the CNI configuration last, since the node turns Ready as soon as it is there.
func (n *network) Apply(ctx context.Context, changes []engine.Change) error {
	if n.blocked != nil {
		return n.blocked
	}
	if err := engine.Converge(ctx, n.boot); err != nil {
		return err
	}
	if err := n.host.Write(ctx, routesPath, 0o644, n.wantRoutes); err != nil {
		return err
	}
	for _, pods := range n.subnets {
		if err := n.host.Do(ctx, remote.Script("routed", networkScript, "apply", family(pods))); err != nil {
			if offLink.MatchString(err.Error()) {
				return fmt.Errorf("%w\nplugins.routed needs every node's IPv%s address on one link, with no router between them",
					err, family(pods))
			}
			return err
		}
	}
	if slices.ContainsFunc(changes, func(c engine.Change) bool { return c.Kind == "service" }) {
		if err := n.host.Do(ctx, remote.Command("systemctl", "enable", "--quiet", "--no-reload", unitName)); err != nil {
			return err
		}
	}
	if changes[len(changes)-1].Name != conflistPath {
		return nil
	}
	return n.host.Write(ctx, conflistPath, 0o644, n.wantConflist)
}

// Remove undoes Network, with the bridge and its address leases, on a node whose pods are gone.
func Remove(h *host.Host) engine.Action {
	paths := []string{conflistPath, enabledPath, unitPath, networkdPath, "/var/lib/cni/networks/routed", folder}
	present := h.Probe(remote.Script("present", printPresent, paths...))
	change := engine.Change{Op: engine.Delete, Kind: "network", Name: "routed", Summary: "remove"}
	// The files go last: while one is left, a rerun knows that there is work to do.
	return resource.When(present.Prints, change, h.Doing(
		remote.Script("routed", networkScript, "remove", "4"),
		remote.Script("routed", networkScript, "remove", "6"),
		host.TreeScript("remove-routed", `
[ ! -e /sys/class/net/cni0 ] || ip link delete cni0
remove_tree "$@"
systemctl daemon-reload`, paths...),
	))
}

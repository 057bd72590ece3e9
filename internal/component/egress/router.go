package egress

import (
	"context"
	_ "embed"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed router.sh
var routerScript string

// routerPath sorts before the file that turns forwarding on.
const routerPath = "/etc/sysctl.d/10-installer-router.conf"

// KeepRouter lets a node's uplinks go on taking router advertisements once it forwards IPv6. Otherwise the kernel drops
// the default route at once, and the addresses when they expire. A network manager that reads them itself is fine.
func KeepRouter(h *host.Host, inv *inventory.Cluster) engine.Action {
	is6 := func(pods netip.Prefix) bool { return pods.Addr().Is6() }
	if !h.InKubernetes() || !slices.ContainsFunc(inv.PodSubnets(), is6) {
		return engine.Sequence{}
	}
	uplinks, stored := h.Probe(remote.Script("uplinks", routerScript, routerPath)), h.Probe(host.Cat(routerPath))
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		listing, err := uplinks.Read(ctx)
		if err != nil || listing == "" {
			return engine.Sequence{}, err
		}
		present, err := stored.Read(ctx)
		wanted := "# Written by installer. With 2, an interface takes router advertisements although the host forwards.\n"
		var actions engine.Sequence
		for line := range strings.Lines(listing) {
			device, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			setting := "net/ipv6/conf/" + device + "/accept_ra"
			wanted += "-" + setting + " = 2\n"
			if value != "2" {
				change := engine.Change{Kind: "sysctl", Name: setting, Summary: value + " becomes 2"}
				set := remote.Script("accept_ra", `echo 2 >"$1"`, "/proc/sys/"+setting)
				actions = append(actions, resource.Due(change, h.Doing(set)))
			}
		}
		change := engine.Change{Kind: "file", Name: routerPath, Summary: "write", Before: present, After: wanted}
		write := func(ctx context.Context) error { return h.Write(ctx, routerPath, 0o644, wanted) }
		return append(actions, resource.If(present != wanted, resource.Due(change, write))), err
	})
}

package balancer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
)

// candidate is a balancer that may hold a VIP.
type candidate struct {
	*host.Host
	standing
}

// admitToVIPs refuses if one of a VIP's balancers would get our instance, and not hear another tool's on a peer.
// Both sides ask, since a run may be limited to either.
func admitToVIPs(ctx context.Context, h *host.Host, own standing, inv *inventory.Cluster, all []*host.Host) error {
	if own.supplied || !own.foreign && (strings.HasPrefix(own.config, header) || !slices.ContainsFunc(all, Runs)) {
		return nil
	}
	for i, vip := range inv.VIPs {
		mayHold := func(other *host.Host) bool {
			return slices.ContainsFunc(vip.Hosts, func(listed inventory.VIPHost) bool { return listed.Name == other.Name })
		}
		if !mayHold(h) {
			continue
		}
		candidates := []candidate{{h, own}}
		for _, peer := range all {
			if peer.Name == h.Name || !mayHold(peer) {
				continue
			}
			found, err := keepalivedTakeover(peer, inv).survey()(ctx)
			if err != nil {
				return onHost(peer, err)
			}
			candidates = append(candidates, candidate{peer, found})
		}
		if err := admitNewcomers(candidates, inv, i); err != nil {
			return diag.Refuse("%w", err)
		}
	}
	return nil
}

// getsOurs reports whether we would write the instance of a VIP, in our file or at the end of another tool's.
func (c candidate) getsOurs(inv *inventory.Cluster, vip inventory.VIP) bool {
	updated := inv.Services.LoadBalancer.Keepalived.KeepConfigsUpdated
	if !c.foreign {
		return updated || !namesVIP(c.config, inv)
	}
	file := parseKeepalived(c.config)
	found, _ := file.instanceWith(vip.IP)
	return updated && found == nil && file.root.get("include") == nil
}

// admitNewcomers compares our instance of inv.VIPs[i] with those of other tools, as the run would leave them.
func admitNewcomers(candidates []candidate, inv *inventory.Cluster, i int) error {
	vip := inv.VIPs[i]
	newcomer := slices.IndexFunc(candidates, func(c candidate) bool { return c.getsOurs(inv, vip) })
	for _, c := range candidates {
		if newcomer < 0 || !c.foreign || c.getsOurs(inv, vip) {
			continue
		}
		editor := keepalivedEditor{keepalivedFile: parseKeepalived(c.config), host: c.Host, inv: inv}
		part, err := instanceOf(c.Host, inv, vip)
		if err == nil && inv.Services.LoadBalancer.Keepalived.KeepConfigsUpdated {
			err = editor.edit()
		}
		if err != nil {
			return onHost(c.Host, err)
		}
		found, _ := parseKeepalived(editor.String()).instanceWith(vip.IP)
		if found == nil {
			continue
		}
		if fix := toBeHeard(found, vip, part, fmt.Sprintf("vrrp_ips[%d].", i)); fix != "" {
			return fmt.Errorf("%s would hold %s beside %s, whose %s is another tool's: %s; "+
				"or delete that file on all of the VIP's balancers",
				candidates[newcomer].Name, vip.IP, c.Name, c.Program("keepalived").Config, fix)
		}
	}
	return nil
}

// toBeHeard says what must change for an instance and ours to hear each other, if anything.
func toBeHeard(found *block, vip inventory.VIP, part instance, key string) string {
	switch id := found.get("virtual_router_id").word(1); {
	case id != strconv.Itoa(vip.RouterID):
		return fmt.Sprintf("set %srouter_id to %s", key, id)
	case vip.IP.Is4() && passwordOf(found) != vrrpPassword(vip):
		return fmt.Sprintf("set %spassword to its auth_pass", key)
	case !speaksLikeOurs(found, part) || cmp.Or(found.get("advert_int").word(1), "1") != "1":
		return "make it send once a second, by unicast between the internal addresses, as ours does, " +
			"or set up the new host's keepalived yourself first"
	}
	return ""
}

package controlplane

import (
	"context"
	"net/netip"
	"regexp"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
	"installer/internal/resource"
)

// staleRule matches the rules as iptables lists them. Each names the host's own address, or exempts privileged ports
// on loopback, so that a rule of the user's does not match.
func staleRule(own netip.Addr) *regexp.Regexp {
	server := "-d " + regexp.QuoteMeta(netip.PrefixFrom(own, own.BitLen()).String()) +
		" ! -i lo -p tcp -m tcp --dport 6443 --tcp-flags " +
		"(FIN,SYN,RST,ACK SYN -j REJECT --reject-with tcp-reset|PSH PSH -j DROP)"
	etcd := "-i lo -p tcp -m tcp --dport 2379 --tcp-flags PSH PSH -m multiport ! --sports 0:1023[0-9,]* -j DROP"
	return regexp.MustCompile("(?m)^-A INPUT (" + server + "|" + etcd + ")$")
}

// A failure is only told: where iptables cannot work, it has never put in a rule.
const listRules = `! command -v "$1" >/dev/null || "$1" -w 5 -S INPUT 2>/dev/null || echo unreadable`

// RemoveStaleRules deletes the firewall rules that the first release put around a restart, and left if it was killed.
func RemoveStaleRules(h *host.Host) engine.Action {
	found := h.Probe(remote.Script("stale rules", listRules, h.IPTables()))
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		rules, err := found.Read(ctx)
		if strings.HasSuffix(rules, "unreadable\n") {
			engine.Warn(ctx, "%s cannot list its rules, so none that a killed run may have left is removed", h.IPTables())
		}
		var removals engine.Sequence
		for _, line := range staleRule(h.InternalAddress).FindAllString(rules, -1) {
			rule := strings.Fields(line)[1:]
			change := engine.Change{Op: engine.Delete, Kind: "firewall rule", Name: strings.Join(rule, " "), Summary: "remove"}
			removals = append(removals, resource.Due(change, func(ctx context.Context) error {
				return h.Do(ctx, remote.Command(append([]string{h.IPTables(), "-w", "5", "-D"}, rule...)...))
			}))
		}
		return removals, err
	})
}

package controlplane

import (
	"context"
	"net/netip"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
	"installer/internal/resource"
)

// The rules are in the form in which iptables lists them. Each names the host's own address, or exempts privileged
// ports on loopback, so that a rule of the user's does not match.
const staleRulesScript = `
command -v "$1" >/dev/null || exit 0
"$1" -w 5 -S INPUT 2>/dev/null | grep -Fx \
	-e "-A INPUT -d $2 ! -i lo -p tcp -m tcp --dport 6443 --tcp-flags FIN,SYN,RST,ACK SYN ` +
	`-j REJECT --reject-with tcp-reset" \
	-e "-A INPUT -d $2 ! -i lo -p tcp -m tcp --dport 6443 --tcp-flags PSH PSH -j DROP" || true
"$1" -w 5 -S INPUT 2>/dev/null | grep -x -- \
	'-A INPUT -i lo -p tcp -m tcp --dport 2379 --tcp-flags PSH PSH -m multiport ! --sports 0:1023[0-9,]* -j DROP' || true`

// RemoveStaleRules deletes the firewall rules that the first release put around a restart, and left if it was killed.
func RemoveStaleRules(h *host.Host) engine.Action {
	own := netip.PrefixFrom(h.InternalAddress, h.InternalAddress.BitLen())
	found := h.Probe(remote.Script("stale rules", staleRulesScript, h.IPTables(), own.String()))
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		rules, err := found.Read(ctx)
		var removals engine.Sequence
		for line := range strings.Lines(rules) {
			rule := strings.Fields(line)[1:]
			change := engine.Change{Op: engine.Delete, Kind: "firewall rule", Name: strings.Join(rule, " "), Summary: "remove"}
			removals = append(removals, resource.Due(change, func(ctx context.Context) error {
				return h.Do(ctx, remote.Command(append([]string{h.IPTables(), "-w", "5", "-D"}, rule...)...))
			}))
		}
		return removals, err
	})
}

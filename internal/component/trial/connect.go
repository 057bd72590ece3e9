// Package trial sends real packets between hosts and between pods, with only the tools that a bare host has.
// All that it sets up ends by itself.
package trial

import (
	"context"
	_ "embed"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/host"
	"installer/internal/remote"
)

//go:embed knock.sh
var connectScript string

// Kind is a way to try a port.
type Kind string

// The kinds.
const (
	TCP      Kind = "tcp"    // a connection
	QuickTCP Kind = "glance" // a connection that is not expected, so the wait is short
	UDP      Kind = "udp"    // datagrams with the host's name; only the listener knows whether they arrive
	Bulk     Kind = "bulk"   // full-size segments to a listener of ours, and back
)

// Socket is a port to try, or to listen on.
type Socket struct {
	Kind    Kind
	Address netip.AddrPort
}

// Outcome is what came of trying a Socket.
type Outcome string

// The outcomes.
const (
	Open        Outcome = "open"
	Refused     Outcome = "refused"
	Silent      Outcome = "silent"
	Unreachable Outcome = "unreachable" // no route, no neighbour, or a firewall that says so
	Stalled     Outcome = "stalled"     // connected, but the transfer did not end
)

// Answered reports whether something at the address replied, if only to refuse.
func (o Outcome) Answered() bool { return o != Silent && o != Unreachable }

// Reason says in words why a connection failed.
func (o Outcome) Reason() string {
	return map[Outcome]string{
		Refused: "the connection is refused", Silent: "no answer", Unreachable: "no route, or a firewall rejects it",
	}[o]
}

// Connect tries sockets from a host, side by side, in four seconds for each 64.
func Connect(ctx context.Context, h *host.Host, sockets ...Socket) ([]Outcome, error) {
	return connect(ctx, h, remote.Script("knock", connectScript, h.Name), sockets)
}

func connect(ctx context.Context, h *host.Host, cmd remote.Cmd, sockets []Socket) ([]Outcome, error) {
	for _, s := range sockets {
		cmd.Stdin = fmt.Appendf(cmd.Stdin, "%s %s %d\n", s.Kind, s.Address.Addr(), s.Address.Port())
	}
	output, err := h.Query(ctx, cmd)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(sockets))
	for line := range strings.Lines(output) {
		var i uint
		var outcome Outcome
		if _, err := fmt.Sscan(line, &i, &outcome); err == nil && i < uint(len(outcomes)) {
			outcomes[i] = outcome
		}
	}
	if i := slices.Index(outcomes, ""); i >= 0 {
		return nil, fmt.Errorf("could not try %s, which takes bash and timeout on the host", sockets[i].Address)
	}
	return outcomes, nil
}

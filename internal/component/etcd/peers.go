package etcd

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"installer/internal/host"
)

const (
	peerPort = 2380
	// peerPatience is longer than a dead SSH connection takes to be noticed, so that one is not taken for a firewall.
	peerPatience = 30 * time.Second
)

// CheckPeerPort finds a firewall between a newcomer and a member, behind which a learner would never catch up.
func CheckPeerPort(ctx context.Context, newcomer, member *host.Host) error {
	for _, way := range [][2]*host.Host{{member, newcomer}, {newcomer, member}} {
		if from, to := way[0], way[1]; blocked(ctx, from, netip.AddrPortFrom(to.InternalAddress, peerPort)) {
			return fmt.Errorf("%s cannot reach port %d of %s, so etcd could not take a new member; "+
				"open it between the control planes", from.Name, peerPort, to.Name)
		}
	}
	return ctx.Err()
}

// blocked does not count a refusal, since nothing listens on a newcomer yet.
func blocked(ctx context.Context, from *host.Host, address netip.AddrPort) bool {
	try, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	conn, err := from.Dial(try, address.String())
	if err == nil {
		_ = conn.Close()
		return false
	}
	return ctx.Err() == nil &&
		(errors.Is(err, context.DeadlineExceeded) || strings.HasSuffix(err.Error(), "No route to host"))
}

// Answers reports whether one host reaches the peer port of an etcd at an address.
func Answers(ctx context.Context, from *host.Host, address netip.Addr) bool {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	conn, err := from.Dial(ctx, netip.AddrPortFrom(address, peerPort).String())
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}

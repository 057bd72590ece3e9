package etcd

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
)

const changeTimeout = time.Minute

// MoveLeaderOff hands the leadership of the host's member to a healthy one, so that stopping it costs no election.
// It does nothing if the member does not run, does not lead, or has no healthy peer among planes.
func MoveLeaderOff(ctx context.Context, h *host.Host, planes []*host.Host) error {
	return engine.Await(ctx, "etcd's leader to move off "+h.Name, changeTimeout, func(ctx context.Context) error {
		status, err := Status(ctx, h)
		if errors.Is(err, errNoAnswer) {
			return nil
		}
		if err != nil || status.Leader != status.ID {
			return engine.Final(err)
		}
		cluster, err := Survey(ctx, planes)
		if err != nil {
			return err
		}
		heir, found := cluster.healthyBesides(h.InternalAddress)
		if !found {
			return nil
		}
		if err := write(ctx, h, "/v3/maintenance/transfer-leadership", fmt.Sprintf(`{"targetID":"%d"}`, heir.ID)); err != nil {
			return err
		}
		if status, err = Status(ctx, h); err == nil && (status.Leader == status.ID || status.Leader == 0) {
			return fmt.Errorf("%s has not taken over", heir)
		}
		return err
	})
}

// RemoveMember removes the member at an address, if there is one, unless that would cost the quorum.
func RemoveMember(ctx context.Context, planes []*host.Host, address netip.Addr) error {
	// etcd refuses with "unhealthy cluster" until its members have been connected for five seconds.
	asked := false
	return engine.Await(ctx, fmt.Sprintf("etcd to remove the member at %s", address), changeTimeout, func(ctx context.Context) error {
		cluster, err := Survey(ctx, planes)
		if err != nil {
			return err
		}
		leaving, listed := cluster.At(address)
		if !listed {
			return nil
		}
		if err := cluster.CanRemove(address); err != nil {
			if asked { // our own request may have caused an election
				return err
			}
			return engine.Final(err)
		}
		asked = true
		if leaving.Leader {
			if err := MoveLeaderOff(ctx, leaving.Host, planes); err != nil {
				return err
			}
		}
		through, _ := cluster.healthyBesides(address) // CanRemove has counted one
		if err := write(ctx, through.Host, "/v3/cluster/member/remove", fmt.Sprintf(`{"ID":"%d"}`, leaving.ID)); err != nil {
			return err
		}
		members, err := Members(ctx, through.Host)
		if slices.ContainsFunc(members, func(m Member) bool { return m.ID == leaving.ID }) {
			return fmt.Errorf("%s is still listed", leaving)
		}
		return err
	})
}

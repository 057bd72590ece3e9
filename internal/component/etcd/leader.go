package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"installer/internal/engine"
	"installer/internal/host"
)

// Leads reports whether the host's member runs and is the leader.
func Leads(ctx context.Context, h *host.Host) bool {
	status, err := Status(ctx, h)
	return err == nil && status.Leader == status.ID
}

// MoveLeaderOff hands the leadership of the host's member to a healthy one, so that stopping it costs no election.
// It does nothing if the member does not run, does not lead, or has no healthy peer among controlPlanes. Of those it
// prefers the last, which in a round of restarts has had its turn.
func MoveLeaderOff(ctx context.Context, h *host.Host, controlPlanes []*host.Host) error {
	return engine.Await(ctx, "etcd's leader to move off "+h.Name, changeTimeout, func(ctx context.Context) error {
		status, err := Status(ctx, h)
		if errors.Is(err, errNoAnswer) {
			return nil
		}
		if err != nil || status.Leader != status.ID {
			return engine.Final(err)
		}
		found, err := Survey(ctx, controlPlanes)
		if err != nil {
			return err
		}
		slices.SortStableFunc(found.Members, func(a, b Surveyed) int {
			return slices.Index(controlPlanes, b.Host) - slices.Index(controlPlanes, a.Host)
		})
		successor, healthy := found.healthyBesides(h.InternalAddress)
		if !healthy {
			return nil
		}
		err = local(h).write(ctx, "/v3/maintenance/transfer-leadership", fmt.Sprintf(`{"targetID":"%d"}`, successor.ID))
		if err != nil {
			return err
		}
		if status, err = Status(ctx, h); err == nil && (status.Leader == status.ID || status.Leader == 0) {
			return fmt.Errorf("%s has not taken over", successor)
		}
		return err
	})
}

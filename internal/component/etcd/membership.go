package etcd

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
)

const changeTimeout = time.Minute

// RemoveMember removes the member at an address, if there is one, unless that would cost the quorum.
func RemoveMember(ctx context.Context, controlPlanes []*host.Host, address netip.Addr) error {
	// etcd refuses with "unhealthy cluster" until its members have been connected for five seconds.
	asked := false
	what := "etcd to remove the member at " + address.String()
	return engine.Await(ctx, what, changeTimeout, func(ctx context.Context) error {
		cluster, err := Survey(ctx, controlPlanes)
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
			if err := MoveLeaderOff(ctx, leaving.Host, controlPlanes); err != nil {
				return err
			}
		}
		through, _ := cluster.healthyBesides(address) // CanRemove has counted one
		request := fmt.Sprintf(`{"ID":"%d"}`, leaving.ID)
		if err := local(through.Host).write(ctx, "/v3/cluster/member/remove", request); err != nil {
			return err
		}
		members, err := Members(ctx, through.Host)
		if slices.ContainsFunc(members, func(m Member) bool { return m.ID == leaving.ID }) {
			return fmt.Errorf("%s is still listed", leaving)
		}
		return err
	})
}

package etcd

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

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
		err = cluster.withClientsHeld(ctx, func() error {
			return unheld(h).write(ctx, "/v3/maintenance/transfer-leadership", fmt.Sprintf(`{"targetID":"%d"}`, heir.ID))
		})
		if err != nil {
			return err
		}
		if status, err = Status(ctx, h); err == nil && (status.Leader == status.ID || status.Leader == 0) {
			return fmt.Errorf("%s has not taken over", heir)
		}
		return err
	})
}

// The rule drops what local clients send to etcd, which TCP then sends again. Privileged ports pass.
// The timer is set first, so that the rule cannot stay if the installer dies, and fires again for a rule that came late.
const (
	holdRule   = `INPUT -i lo -p tcp --sport 1024:65535 --dport 2379 --tcp-flags PSH PSH -j DROP`
	holdScript = `systemd-run --quiet --collect --on-active=2 --on-active=8 --timer-property=AccuracySec=50ms --property=SuccessExitStatus=1 \
	"$1" -w 5 -D ` + holdRule + `
"$1" -w 1 -I ` + holdRule
	releaseScript = `while "$1" -w 5 -D ` + holdRule + ` 2>/dev/null; do :; done`
)

func unheld(h *host.Host) gateway {
	g := local(h)
	g.localPorts = "600-1023"
	return g
}

// withClientsHeld makes the API servers' requests wait out a change of leader, which fails those that are in flight.
// A host that cannot hold them risks no more than that, so its errors are dropped.
func (c Cluster) withClientsHeld(ctx context.Context, change func() error) error {
	c.onHealthyHosts(func(h *host.Host) {
		if h.Do(ctx, remote.Script("hold etcd's clients", holdScript, h.IPTables())) == nil {
			_ = unheld(h).healthy(ctx) // etcd answers this read after those that came before it
		}
	})
	defer c.onHealthyHosts(func(h *host.Host) {
		_ = h.Do(ctx, remote.Script("release etcd's clients", releaseScript, h.IPTables()))
	})
	return change()
}

func (c Cluster) onHealthyHosts(work func(*host.Host)) {
	var group sync.WaitGroup
	for _, member := range c.Members {
		if member.Healthy {
			group.Go(func() { work(member.Host) })
		}
	}
	group.Wait()
}

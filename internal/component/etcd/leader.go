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

// The rule drops what local clients send to etcd, which TCP then sends again. The ports in $passing are spared: ours, which are
// privileged, and those from which etcd's HTTP gateway relays our requests. The timer is set first, so that the rule cannot stay
// if the installer dies, and fires again for a rule that came late. With TCP's back-off, 1.2 s keeps within the 2 s that an API
// server's readiness gives etcd.
const (
	holdRule   = `INPUT -i lo -p tcp --dport 2379 --tcp-flags PSH PSH -m multiport ! --sports "$passing" -j DROP`
	holdScript = `passing=0:1023$(ss -Htnp 'dport = :2379' | sed -n 's/.*:\([0-9]*\) .*:2379 .*"etcd".*/,\1/p' | tr -d '\n')
[ "$passing" != 0:1023 ]
systemd-run --quiet --collect --on-active=1200ms --on-active=3 --on-active=8 --timer-property=AccuracySec=50ms --property=SuccessExitStatus=1 \
	"$1" -w -D ` + holdRule + `
"$1" -w 1 -I ` + holdRule + `
printf %s "$passing"`
	releaseScript = `passing=$2; "$1" -w 5 -D ` + holdRule
)

func unheld(h *host.Host) gateway {
	g := local(h)
	g.localPorts = "600-1023"
	return g
}

// withClientsHeld makes the API servers' requests wait out a change of leader, which fails those that are in flight.
// A host that cannot hold them risks no more than that, so its errors are dropped.
func (c Cluster) withClientsHeld(ctx context.Context, change func() error) error {
	var held, released sync.WaitGroup
	changed := make(chan struct{})
	for _, member := range c.Members {
		if h := member.Host; member.Healthy {
			held.Add(1)
			released.Go(func() {
				passing, err := h.Run(ctx, remote.Script("hold etcd's clients", holdScript, h.IPTables()))
				if err != nil {
					held.Done()
					return
				}
				_ = unheld(h).healthy(ctx) // etcd answers this read after those that came before it
				held.Done()
				<-changed
				_ = h.Do(ctx, remote.Script("release etcd's clients", releaseScript, h.IPTables(), passing))
			})
		}
	}
	defer released.Wait()
	defer close(changed)
	held.Wait()
	return change()
}

package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// The command comes in the environment, so that no process list shows it.
const gateScript = `cd /; limited "$1" "it $2" sh -ec 'eval "$GATE"' gate >&2`

const gatePause = 2 * time.Second

// applies leaves a host that is only a balancer out of the commands that do not ask for it.
func applies(gate inventory.Gate, h *host.Host) bool {
	return gate.Picks(h.Node) && (h.InKubernetes() || gate.HTTP != "" || len(gate.Groups)+len(gate.Nodes) > 0)
}

func (r *Rollout) gateNames(h *host.Host) (names []string) {
	for _, gate := range r.cluster.Inventory.Rollout.Gates {
		if applies(gate, h) {
			names = append(names, cmp.Or(gate.Command, gate.HTTP))
		}
	}
	return names
}

// PassGates tries each of a host's gates until it passes or its time is up.
func (r *Rollout) PassGates(ctx context.Context, h *host.Host) error {
	return r.passGates(ctx, h, math.MaxInt64)
}

// passGates starts no new try after patience. One that has begun has the rest of the gate's own time.
func (r *Rollout) passGates(ctx context.Context, h *host.Host, patience time.Duration) error {
	for i, gate := range r.cluster.Inventory.Rollout.Gates {
		if !applies(gate, h) {
			continue
		}
		key, began := fmt.Sprintf("rollout.gates[%d]", i), time.Now()
		engine.Note(ctx, "%s", key)
		for {
			err := r.try(ctx, h, gate, key, (gate.Timeout - time.Since(began)).Round(time.Second))
			if err == nil {
				break
			}
			if ctx.Err() != nil || time.Since(began)+gatePause >= min(gate.Timeout, patience) {
				return fmt.Errorf("%s (%s) has not passed in %s: %w",
					key, cmp.Or(gate.Command, gate.HTTP), time.Since(began).Round(time.Second), err)
			}
			select {
			case <-time.After(gatePause):
			case <-ctx.Done():
			}
		}
	}
	return nil
}

func (r *Rollout) try(ctx context.Context, h *host.Host, gate inventory.Gate, key string, limit time.Duration) error {
	if limit = max(limit, time.Second); gate.Command != "" {
		cmd := remote.Limit{Time: limit, Key: key + ".timeout"}.Script("gate", gateScript)
		cmd.Name, cmd.Env = key, map[string]string{"GATE": gate.Command, "INSTALLER_NODE": h.Name}
		return h.Do(ctx, cmd)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, gate.HTTP, nil)
	if err != nil {
		return err
	}
	request.Close = true // an open connection would pass by a balancer or a node that no longer takes new ones
	response, err := r.web().Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return errors.New("it answers " + response.Status)
	}
	return nil
}

package procedures

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// PatchOS upgrades the packages of the selected hosts, each drained in its rolling window, and reboots those that
// need it.
func PatchOS(ctx context.Context, c *cluster.Cluster) (*runner.Procedure, error) {
	seen, err := observe.ForReboot(ctx, c, nil)
	if err != nil {
		return nil, err
	}
	r := phase.NewReboot(seen)
	phase.PatchHosts(r)
	procedure := r.Procedure()
	procedure.Strict = true // a host whose repositories fail would stop the rollout half-way
	return procedure, nil
}

package procedures

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// Reboot restarts the named hosts, or all, each group in its rolling window.
func Reboot(ctx context.Context, c *cluster.Cluster, names []string) (*runner.Procedure, error) {
	seen, err := observe.ForReboot(ctx, c, names)
	if err != nil {
		return nil, err
	}
	r := phase.NewReboot(seen)
	recorded := phase.RecordBoots(r)
	rebooted := phase.RebootHosts(r, recorded)
	phase.ForgetBoots(r, rebooted)
	return r.Procedure(), nil
}

package procedures

import (
	"context"
	"io"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// Backup saves what a restore needs into a file on this machine. It changes nothing on the hosts.
func Backup(ctx context.Context, c *cluster.Cluster, file string) (*runner.Procedure, error) {
	if err := observe.ForBackup(ctx, c, file); err != nil {
		return nil, err
	}
	g := &engine.Graph{}
	phase.BackUpToFile(g, c, file)
	return &runner.Procedure{Graph: g, Cluster: c}, nil
}

// StreamBackup is Backup to standard output.
func StreamBackup(ctx context.Context, c *cluster.Cluster, stdout io.Writer) (*runner.Procedure, error) {
	if err := observe.ForBackup(ctx, c, ""); err != nil {
		return nil, err
	}
	g := &engine.Graph{}
	phase.BackUpToStream(g, c, stdout)
	return &runner.Procedure{Graph: g, Cluster: c}, nil
}

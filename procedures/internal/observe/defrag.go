package observe

import (
	"context"
	"fmt"

	"installer/internal/cluster"
	"installer/internal/component/etcd"
	"installer/internal/host"
	"installer/internal/operation"
	"installer/internal/preflight"
	"installer/internal/rollout"
)

// Defragmentation is what `etcd defrag` starts from.
type Defragmentation struct {
	*cluster.Cluster
	Members etcd.Cluster
	// Turns has the members' hosts, the leader's last.
	Turns []*host.Host
}

// ForDefragmentation needs every member healthy, since each serves nobody during its turn.
func ForDefragmentation(ctx context.Context, c *cluster.Cluster) (*Defragmentation, error) {
	if err := requireOwnEtcd(ctx, c); err != nil {
		return nil, err
	}
	if _, err := operation.Admit(ctx, c, operation.Defragment); err != nil {
		return nil, err
	}
	members, err := c.SurveyEtcd(ctx, c.ControlPlanes())
	if err != nil {
		return nil, err
	}
	var report preflight.Report
	d := &Defragmentation{Cluster: c, Members: members}
	for _, member := range members.Members {
		if !member.Healthy {
			report.Problem(member.String(), "its etcd is not healthy: "+member.Problem, "repair it, or run `installer remove-node`")
		} else if free, err := etcd.FreeBytes(ctx, member.Host); err != nil {
			return nil, fmt.Errorf("%s: %w", member, err)
		} else if needed := member.InUseBytes * 5 / 4; free < needed {
			report.Problem(member.Name, fmt.Sprintf("needs %d MiB free on etcd's disk to rewrite its database", needed>>20), "")
		}
		d.Turns = append(d.Turns, member.Host)
	}
	if err := report.Refusal(); err != nil {
		return nil, err
	}
	d.Turns = rollout.FindOrder(ctx, c, nil, d.Turns).Sort(d.Turns)
	return d, nil
}

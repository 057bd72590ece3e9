package observe

import (
	"context"
	"fmt"

	"installer/internal/cluster"
	"installer/internal/component/etcd"
	"installer/internal/engine"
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
	// Held names the hosts in maintenance, which must not be put back into the balancers.
	Held []string
}

// ForDefragmentation needs every member healthy, since each serves nobody during its turn. A full etcd is the
// exception: nothing can repair or remove a member until it takes writes again.
func ForDefragmentation(ctx context.Context, c *cluster.Cluster) (*Defragmentation, error) {
	if err := requireOwnEtcd(ctx, c); err != nil {
		return nil, err
	}
	record, err := operation.Admit(ctx, c, operation.Defragment)
	if err != nil {
		return nil, err
	}
	members, err := c.SurveyEtcd(ctx, c.ControlPlanes())
	if err != nil {
		return nil, err
	}
	var report preflight.Report
	d := &Defragmentation{Cluster: c, Members: members, Held: record.Maintenance}
	for _, member := range members.Members {
		if !member.Healthy && members.Full() && members.Quorum() {
			engine.Warn(ctx, "etcd member %s is passed over: %s", member, member.Problem)
			continue
		} else if !member.Healthy {
			report.Problem(member.String(), "its etcd is not healthy: "+member.Problem,
				"repair it, or run `installer remove-node`")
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

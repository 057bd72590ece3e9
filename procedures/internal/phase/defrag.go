package phase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

var defragmented = engine.Change{Kind: "etcd", Name: "database", Summary: "defragment"}

// CompactIfFull does what the API servers do every five minutes, and cannot while etcd takes no writes.
func CompactIfFull(g *engine.Graph, seen *observe.Defragmentation) *engine.Step {
	return g.Add("compact", "", resource.If(seen.Members.Full(), compact(seen.Turns[0])))
}

func compact(h *host.Host) engine.Action {
	return &engine.Task{
		Change: engine.Change{Op: engine.Delete, Kind: "etcd", Name: "history", Summary: "compact"},
		Do:     func(ctx context.Context) error { return etcd.Compact(ctx, h) },
	}
}

// Defragment takes one member at a time.
func Defragment(g *engine.Graph, seen *observe.Defragmentation, compacted *engine.Step) *engine.Step {
	r := rollout.New(seen.Cluster, nil)
	return g.Barrier("defragmented", r.Roll(g, "defragment", seen.Turns, func(h *host.Host) engine.Action {
		member, _ := seen.Members.At(h.InternalAddress)
		change := defragmented
		change.Summary += fmt.Sprintf(": %s, of which %s are in use", mebibytes(member.DBBytes), mebibytes(member.InUseBytes))
		if slices.Contains(seen.Held, h.Name) || len(seen.Turns) < len(seen.Members.Members) {
			return &engine.Task{Change: change, Do: func(ctx context.Context) error { return rewrite(ctx, h) }}
		}
		return defragment(r, h, change)
	}, compacted)...)
}

func defragment(r *rollout.Rollout, h *host.Host, change engine.Change) engine.Action {
	return engine.Sequence{&engine.Task{Change: change, Do: func(ctx context.Context) error {
		return r.OutOfService(h, []string{controlplane.Etcd})(ctx, func(ctx context.Context) error { return rewrite(ctx, h) })
	}}, r.InBalancers(h)}
}

func rewrite(ctx context.Context, h *host.Host) error {
	if err := etcd.Defragment(ctx, h); err != nil {
		return err
	}
	return engine.Await(ctx, "etcd to serve again", time.Minute, func(ctx context.Context) error {
		return etcd.Healthy(ctx, h)
	})
}

// ClearAlarm lets etcd take writes again, if every member has room for some. It also tells the sizes.
func ClearAlarm(g *engine.Graph, seen *observe.Defragmentation, defragmented *engine.Step) {
	change := engine.Change{Op: engine.Delete, Kind: "alarm", Name: etcd.NoSpace, Summary: "clear, if there is room"}
	change.Quiet = !seen.Members.Full()
	clearAlarm := func(ctx context.Context) error {
		members, err := seen.SurveyEtcd(ctx, seen.ControlPlanes())
		if err != nil {
			return err
		}
		for _, m := range members.Members {
			size := fmt.Sprintf("the database of %s has %s, and its quota is %s",
				m, mebibytes(m.DBBytes), mebibytes(m.QuotaBytes))
			switch {
			case !slices.Contains(seen.Turns, m.Host):
				continue
			case !m.Healthy:
				return fmt.Errorf("etcd member %s: %s", m, m.Problem)
			case members.Full() && m.DBBytes > m.QuotaBytes/100*95:
				return fmt.Errorf("%s, so the alarm stays; delete objects, or raise quota-backend-bytes "+
					"in services.kubeadm.etcd.local.extraArgs and apply that", size)
			}
			engine.Notice(ctx, "%s", size)
		}
		return etcd.ClearNoSpace(ctx, seen.Turns[0])
	}
	g.Add("alarm", "", &engine.Task{Change: change, Do: clearAlarm, Verify: func(ctx context.Context) error {
		members, err := etcd.Survey(ctx, seen.ControlPlanes())
		if members.Full() {
			return errors.New("etcd has raised the alarm again")
		}
		return err
	}}, defragmented)
}

func mebibytes(size int64) string { return fmt.Sprintf("%.1f MiB", float64(size)/(1<<20)) }

package phase

import (
	"context"
	"fmt"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubelet"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/keys"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/pki"
	"installer/internal/remote"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
)

// Rotation is a rotation's graph while it is built. Its steps form a chain, in which each follows the one before.
type Rotation struct {
	engine.Graph
	*observe.Rotation
	rollout *rollout.Rollout
	order   rollout.Order
	stage   keys.Stage
	last    *engine.Step
}

// StageNames are those of keys.Stage, as steps and --stop-after have them.
func StageNames() []string { return []string{"trust", "switch", "drop"} }

// BeginRotation takes a backup and hands the new keys to every control plane, unless an earlier run has.
func BeginRotation(seen *observe.Rotation) *Rotation {
	r := &Rotation{Rotation: seen, rollout: rollout.New(seen.Cluster, seen.Live), order: seen.Order}
	if seen.Journal.Key != "" {
		return r
	}
	r.last = backUpBeforeRotation(&r.Graph, seen.Cluster)
	r.last = r.Add("new keys", "", &engine.Task{
		Change: engine.Change{Op: engine.Add, Kind: "key", Name: seen.Keys.Kind, Summary: "make a new one"},
		Do: func(ctx context.Context) error {
			store := func(h *host.Host) error { return seen.Keys.Store(ctx, h, operation.RotationKeys) }
			if err := cluster.Each(ctx, seen.ControlPlanes(), store); err != nil {
				return err
			}
			return operation.UpdateRotation(ctx, seen.Cluster, func(journal *operation.Rotation) {
				*journal = operation.Rotation{Copy: journal.Copy, Key: seen.Keys.Kind}
			})
		},
	}, r.last)
	return r
}

// Stage adds the steps that some phases make for a stage, unless an earlier run has ended it.
func (r *Rotation) Stage(stage keys.Stage, phases ...func(*Rotation)) {
	if r.stage = stage; r.Journal.Done > int(stage) {
		return
	}
	r.then("every node", engine.Wait("nodes", func(ctx context.Context) error { // one may have joined by hand
		live, err := r.ReadLive(ctx)
		if err != nil {
			return err
		}
		return r.CheckNodes(live, r.Keys.Kind, nil).Err()
	}))
	for _, add := range phases {
		add(r)
	}
	r.then("record", quietTask("record", func(ctx context.Context) error {
		return operation.UpdateRotation(ctx, r.Cluster, func(journal *operation.Rotation) { journal.Done = int(stage) + 1 })
	}, nil))
}

func (r *Rotation) named(step string) string { return StageNames()[r.stage] + ": " + step }

func (r *Rotation) then(name string, action engine.Action) *engine.Step {
	r.last = r.Add(r.named(name), "", action, r.last)
	return r.last
}

// roll gives each host a turn in its window. Where the turns cannot be checked yet, a plan shows the change.
func (r *Rotation) roll(name string, hosts []*host.Host, change engine.Change, turn func(*host.Host) engine.Action) {
	steps := r.rollout.Roll(&r.Graph, r.named(name), hosts, turn, r.last)
	for _, step := range steps {
		if r.Journal.Key == "" || r.Journal.Done < int(r.stage) {
			step.Foreseeing(change)
		}
	}
	r.last = r.Barrier(r.named(name+" done"), append(steps, r.last)...)
}

func (r *Rotation) describe(restarts ...string) engine.Change {
	summary := []string{"accept the new one too", "use the new one", "drop the old one"}[r.stage]
	if r.Keys.Kind == pki.CAKey && r.stage == keys.Switch {
		summary = "reissue every certificate from the new one"
	}
	return engine.Change{Kind: "key", Name: r.Keys.Kind, Summary: summary, Restarts: restarts}
}

// RotateControlPlanes gives each control plane the stage's files and restarts what reads them, out of service.
func RotateControlPlanes(r *Rotation) {
	components := []string{controlplane.APIServer}
	switch kind := r.Keys.Kind; {
	case kind == pki.ServiceAccountKey && r.stage > keys.Trust: // it signs tokens, and its controllers hold some
		components = append(components, controlplane.ControllerManager)
	case kind == pki.CAKey && (r.stage == keys.Switch || r.Live.Cluster.ExternalEtcd()):
		components = controlplane.Names()[1:] // etcd reads its own certificates anew for every connection
	case kind == pki.CAKey:
		components = controlplane.Names()
	}
	change := r.describe(components...)
	change.Restarts = append(slices.Clone(components), "kubelet")
	stage, turns := r.stage, r.order.Sort(cluster.Members(r.With(inventory.ControlPlane)))
	r.roll("control plane", turns, change, func(h *host.Host) engine.Action {
		restart := func(ctx context.Context) error {
			// A new kubelet has also forgotten its back-off, which grows with each of these restarts.
			if err := r.restartKubelet(ctx, h, func() error {
				return controlplane.Restart(ctx, h, components, kubeadmconfig.HealthTimeout(r.Inventory))
			}); err != nil || r.Keys.Kind != pki.CAKey || stage != keys.Drop {
				return err
			}
			return h.Do(ctx, remote.Command("rm", "-f", "--", layout.Signer))
		}
		return engine.Sequence{
			resource.Guarded(r.rollout.OutOfService(h, components), r.load(h, change, restart)), r.rollout.InBalancers(h),
		}
	})
	if slices.Contains(components, controlplane.Etcd) {
		r.order = r.order.Next(turns)
	}
	r.then("reconnect", engine.Wait("credentials", func(context.Context) error { r.Reconnect(); return nil }))
}

// RotateKubelets is RotateControlPlanes for the workers, whose pods keep running.
func RotateKubelets(r *Rotation) {
	change := r.describe("kubelet")
	r.roll("kubelet", r.rollout.ByZone(cluster.Members(r.Workers())), change, func(h *host.Host) engine.Action {
		return r.load(h, change, func(ctx context.Context) error { return r.restartKubelet(ctx, h, nil) })
	})
}

// load is due while a host's files are not the stage's, or its programs have yet to be restarted with them.
func (r *Rotation) load(h *host.Host, change engine.Change, restart func(context.Context) error) engine.Action {
	stage, pending := r.stage, resource.NewPrevious(h, operation.RotationPending)
	var files []keys.File
	due := func(ctx context.Context) (_ bool, err error) {
		if files, err = r.Keys.Due(ctx, h, stage); err != nil || len(files) > 0 {
			return true, err
		}
		return pending.Pending(ctx)
	}
	return resource.When(due, change, func(ctx context.Context) error {
		if err := pending.Save(ctx); err != nil {
			return err
		}
		if err := keys.Place(ctx, h, files); err != nil {
			return err
		}
		if err := restart(ctx); err != nil {
			return err
		}
		return pending.Forget(ctx)
	})
}

// restartKubelet waits until the node and its pods are as ready as before. meanwhile may be nil.
func (r *Rotation) restartKubelet(ctx context.Context, h *host.Host, meanwhile func() error) error {
	var ready []kube.ReadyPod
	client, err := r.API(ctx)
	if err == nil {
		ready, _ = client.ReadyPods(ctx, h.Name) // the only API server may be what this restart brings back
		err = kubelet.Restart(ctx, h)
	}
	if err == nil && meanwhile != nil {
		err = meanwhile()
	}
	if err == nil {
		err = r.rollout.AwaitHealthy(ctx, h)
	}
	if err != nil {
		return err
	}
	return client.AwaitReadyAgain(ctx, h.Name, ready, r.Inventory.Globals.Nodes.Ready.Limit())
}

// EndRotation takes a backup that needs no old key, and forgets the rotation.
func EndRotation(r *Rotation) *runner.Procedure {
	r.last = r.Add("backup with the new key", "", BackUpOnHosts(r.Cluster, "after-rotation"), r.last)
	r.Add("end", "", quietTask("record", func(ctx context.Context) error {
		forget := func(h *host.Host) error { return h.Do(ctx, remote.Command("rm", "-f", "--", operation.RotationKeys)) }
		if err := cluster.Each(ctx, r.ControlPlanes(), forget); err != nil {
			return err
		}
		return operation.UpdateRotation(ctx, r.Cluster, func(journal *operation.Rotation) {
			*journal = operation.Rotation{Copy: journal.Copy}
		})
	}, nil), r.last)
	return r.procedure()
}

// PauseRotation ends the run between two stages.
func PauseRotation(r *Rotation) *runner.Procedure {
	state := "both keys are accepted"
	if r.Journal.Done > int(r.stage) {
		state = "an earlier run has ended that stage, and may have gone further"
	}
	r.then("pause", notice(fmt.Sprintf("%s; `installer rotate %s` continues, and apply and upgrade wait for that",
		state, r.Keys.Kind)))
	return r.procedure()
}

func (r *Rotation) procedure() *runner.Procedure {
	return &runner.Procedure{Graph: &r.Graph, Cluster: r.Cluster}
}

// backUpBeforeRotation keeps one backup on this machine, and one on the control planes.
func backUpBeforeRotation(g *engine.Graph, c *cluster.Cluster) *engine.Step {
	path := unusedSnapshotPath(c, "before-rotation")
	local := g.Add("backup", "", &engine.Task{
		Change: engine.Change{Op: engine.Add, Kind: "backup", Name: path, Summary: "write"},
		Do: func(ctx context.Context) error {
			_, err := saveBackup(ctx, c, path)
			return err
		},
	})
	return g.Add("backup on the control planes", "", BackUpOnHosts(c, "before-rotation"), local)
}

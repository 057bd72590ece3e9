package rollout

import (
	"context"
	"errors"
	"fmt"

	"installer/internal/component/containerd"
	"installer/internal/component/kubelet"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/operation"
	"installer/internal/resource"
)

// Undo says how a node is put back.
type Undo struct {
	// Paths, if set, returns the files to keep beside those that the turn's changes name.
	Paths func(*host.Host) []string
	// Runtime says that containerd restarts with its old files, as well as the kubelet.
	Runtime bool
	// Outdates names the records of other rounds, whose files could not go back after this one.
	Outdates []string
}

// save adds to an unfinished turn's files, and replaces none.
func (t *turn) save(ctx context.Context) error {
	undo, paths := t.round.Undo, append(resource.Names(t.own, "file"), resource.Names(t.own, "record")...)
	for _, other := range undo.Outdates {
		if err := operation.Turn(t.host, other).Forget(ctx); err != nil {
			return err
		}
	}
	if undo.Paths != nil {
		paths = append(paths, undo.Paths(t.host)...)
	}
	if t.record.Drains { // otherwise the pods stay, and the kubelet's notes of them stay true
		paths = append(paths, kubelet.CheckpointPaths()...)
	}
	return t.saved.Save(ctx, paths...)
}

// retreat follows a failure, and returns what has become of the node, for the error.
func (t *turn) retreat(ctx context.Context) error {
	var outcome string
	if t.round.Undo == nil {
		outcome = t.leave(ctx)
	} else if err := t.undo(ctx); err != nil {
		outcome = fmt.Sprintf("putting %s back failed too: %v", t.host.Name, err)
	} else {
		outcome = t.host.Name + " was put back as it was"
	}
	if outcome += ", and the rollout has stopped"; t.round.Advice != nil {
		outcome += t.round.Advice(ctx, t.host)
	}
	return errors.New(outcome)
}

// leave keeps new pods off a node that cannot go back.
func (t *turn) leave(ctx context.Context) string {
	cordon := func(client *kube.Client) error { return client.Cordon(ctx, t.host.Name) }
	if t.record.Drains && t.rollout.cluster.WithAPI(ctx, cordon) == nil {
		return t.host.Name + " keeps the change and is cordoned"
	}
	return t.host.Name + " keeps the change"
}

func (t *turn) undo(ctx context.Context) error {
	engine.Note(ctx, "putting %s back as it was", t.host.Name)
	t.record.Undoing = true
	if err := t.write(ctx); err != nil {
		return err
	}
	drained := Unguarded
	if t.record.Drains {
		drained = t.rollout.Drained(t.host)
	}
	err := drained(ctx, func(ctx context.Context) error {
		var err error
		if t.round.Undo.Runtime && isControlPlane(t.host) {
			err = t.rollout.WithoutStaticPods(t.host)(ctx, t.restore)
		} else {
			err = errors.Join(t.restore(ctx), kubelet.Restart(ctx, t.host))
		}
		if err != nil || !t.record.Ready {
			return err
		}
		return t.rollout.AwaitHealthy(ctx, t.host)
	})
	if err != nil {
		return err
	}
	return t.saved.Forget(ctx)
}

func (t *turn) restore(ctx context.Context) error {
	if t.record.Drains { // it would write its checkpoints again
		if err := kubelet.Stop(ctx, t.host); err != nil {
			return err
		}
	}
	if err := t.saved.Restore(ctx); err != nil || !t.round.Undo.Runtime {
		return err
	}
	return containerd.Restart(ctx, t.host)
}

package phase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/backups"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

// ScheduleBackups keeps the control planes' timers. It follows all the steps so far, so that the first backup has what
// they have made, and needs only those of its own host, so that a broken worker leaves no cluster without backups.
func ScheduleBackups(g *Graph, nodes Configured, settings *engine.Step) {
	if g.Inventory.ExternalEtcd() != nil || g.Config.ExternalEtcd() {
		if g.Inventory.Backups.Schedule != "" {
			g.Add("backups", "", notice("scheduled backups are off, since etcd is external: run `installer backup` yourself; "+
				"`backups: {schedule: false}` ends this notice"), settings)
		}
		return
	}
	earlier, _ := g.stepsSoFar()
	ended := g.Barrier("before backups").Following(earlier...)
	snapshots := newTurns()
	for i, h := range g.Nodes() {
		if !h.Is(inventory.ControlPlane) {
			continue
		}
		keep := backups.Keep
		if g.Backup != nil {
			keep = backups.Resume
		}
		action := g.unlessKept(h, observe.BackupSections, keep(h, g.Inventory))
		if g.additive != nil {
			action = onlyIfVisible(action)
		}
		if g.InitNode == nil { // a new cluster is empty
			action = snapshotInTurn(snapshots, action)
		}
		g.Add("backups", h.Name, action, settings, nodes.networks[i], ended)
	}
}

// snapshotInTurn has an action wait for its turn only if it takes a backup, which loads its member.
// An engine.Limit would also queue the renewal of the inventory's copy, which nearly every apply makes.
func snapshotInTurn(snapshots turns, action engine.Action) engine.Action {
	return engine.Funcs{OnCheck: action.Check, OnApply: func(ctx context.Context, changes []engine.Change) error {
		if backups.Takes(changes) {
			defer snapshots.take()()
		}
		return action.Apply(ctx, changes)
	}}
}

// onlyIfVisible keeps install from renewing the copy of an inventory that it does not apply.
func onlyIfVisible(action engine.Action) engine.Action {
	return engine.Funcs{OnApply: action.Apply, OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		changes, err := action.Check(ctx)
		return engine.Visible(changes), err
	}}
}

// BackUpOnHosts has each control plane keep a backup for an occasion such as before-v1.31.4, apart from the timer's.
// It fails only if none of them can. With an external etcd it does nothing.
func BackUpOnHosts(c *cluster.Cluster, occasion string) engine.Action {
	change := engine.Change{
		Op: engine.Add, Kind: "backup", Name: occasion, Summary: "keep on the control planes, in " + layout.Backups,
	}
	take := func(ctx context.Context) error {
		names, err := takeOnHosts(ctx, c, occasion)
		if err == nil {
			noticeBackups(ctx, names)
		}
		return err
	}
	return resource.If(c.Inventory.ExternalEtcd() == nil, &engine.Task{Change: change, Do: take})
}

// takeOnHosts goes a host at a time: a backup loads its member's disk, and a write needs a majority of quick ones.
func takeOnHosts(ctx context.Context, c *cluster.Cluster, occasion string) (names []string, _ error) {
	var failures []error
	for _, h := range c.With(inventory.ControlPlane) {
		if !slices.Contains(c.ControlPlanes(), h) {
			continue
		}
		var name string
		err := engine.Converge(ctx, backups.Program(h, c.Inventory))
		if err == nil {
			name, err = backups.Take(ctx, h, occasion)
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if name != "" {
			names = append(names, name)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", h.Name, err))
		}
	}
	if names == nil {
		return nil, errors.Join(append([]error{errors.New("no control plane could keep a backup")}, failures...)...)
	}
	for _, failure := range failures {
		engine.Warn(ctx, "%v", failure)
	}
	return names, nil
}

// keptOnHosts names each control plane's newest backup for an occasion. It is for advice, so it passes over a host that
// does not answer.
func keptOnHosts(ctx context.Context, c *cluster.Cluster, occasion string) (names []string) {
	for _, h := range cluster.Members(c.With(inventory.ControlPlane)) {
		state, _ := backups.Read(ctx, h)
		for _, card := range state.Cards {
			if card.Occasion == occasion {
				names = append(names, card.Name)
				break
			}
		}
	}
	return names
}

func noticeBackups(ctx context.Context, names []string) {
	if len(names) > 0 {
		engine.Notice(ctx, "on the control planes, for `installer restore --from NAME`: %s", strings.Join(names, ", "))
	}
}

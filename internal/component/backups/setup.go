package backups

import (
	"context"
	"path"
	"slices"
	"strings"

	"installer/internal/backup"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

const (
	judgeSchedule = `command -v systemd-analyze >/dev/null; systemd-analyze calendar "$1" 2>&1 || echo refused`
	printPresent  = `for path; do [ ! -e "$path" ] || printf '%s\n' "$path"; done`
	startTimer    = `systemctl daemon-reload; systemctl enable --quiet --now "$1.timer"`
	// Each unit is asked for by itself, since a killed run may have left only one.
	stopUnits = `
for unit; do
	[ "$(systemctl show --property=LoadState --value "$unit")" = not-found ] || systemctl stop "$unit"
	systemctl reset-failed "$unit" 2>/dev/null || true
done`
	// The stamp would make a later timer catch up at once.
	removeUnits = `
[ ! -e "$2" ] || systemctl disable --quiet --no-reload "$1.timer"
rm -f "/var/lib/systemd/timers/stamp-$1.timer" "$2" "$3"
systemctl daemon-reload`
)

// Keep sets a control plane up as the inventory says. It ends with a backup if the timer is new, the host has just
// joined, or the bucket or its keys have changed, so that a fault shows at once.
func Keep(h *host.Host, inv *inventory.Cluster) engine.Action {
	setup := setUp(h, inv)
	if inv.Backups.Schedule == "" {
		return setup
	}
	marked, joins := h.Probe(host.Exists(duePath)), !h.Facts.State.Member()
	take := engine.Change{Op: engine.Add, Kind: takeKind, Name: layout.Backups, Summary: "take one now"}
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			changes, err := setup.Check(ctx)
			if err != nil {
				return nil, err
			}
			due, err := marked.Prints(ctx)
			if due || joins || slices.ContainsFunc(changes, needsProof) {
				changes = append(changes, take)
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			if !Takes(changes) {
				return setup.Apply(ctx, changes)
			}
			if err := h.Write(ctx, duePath, 0o600, ""); err != nil {
				return err
			}
			if err := setup.Apply(ctx, changes); err != nil {
				return err
			}
			_, err := Take(ctx, h, asProof)
			joins = false
			return err
		},
	}
}

const takeKind = "backup"

// Takes reports whether Keep's changes include a backup.
func Takes(changes []engine.Change) bool { return len(resource.Names(changes, takeKind)) > 0 }

func needsProof(change engine.Change) bool {
	return change.Name == bucketPath && change.Op != engine.Delete || change.Name == timerPath && change.Op == engine.Add
}

// Resume is Keep for a restore. It takes no backup, which would prune one that the operator may yet want to try,
// and forgets how the timer fared with the cluster that is gone.
func Resume(h *host.Host, inv *inventory.Cluster) engine.Action {
	forget := &engine.Task{
		Change: engine.Change{Kind: "record", Name: outcomePath, Quiet: true},
		Do: h.Doing(
			remote.Script("stop units", stopUnits, Unit+".timer", Unit+".service"),
			remote.Command("rm", "-f", "--", outcomePath),
			remote.Script("start timer", startTimer, Unit), // with no record, a run is due from the timer's start
		),
	}
	return engine.Sequence{setUp(h, inv), resource.If(inv.Backups.Schedule != "", forget)}
}

// Program places what Take needs. It leaves the timer and the bucket as they are.
func Program(h *host.Host, inv *inventory.Cluster) engine.Action {
	return engine.Sequence{
		resource.Quietly(resource.NewFiles(h, "", inventoryFile(inv))),
		resource.NewFiles(h, "", programFiles(h.Node, inv)...),
	}
}

func setUp(h *host.Host, inv *inventory.Cluster) engine.Action {
	bucket := absent(h, bucketPath)
	if files := bucketFiles(inv); files != nil {
		bucket = resource.NewFiles(h, "", files...)
	}
	if inv.Backups.Schedule == "" {
		// With no timer, a script that is missing or old is no drift.
		return engine.Sequence{removeTimer(h), resource.Quietly(Program(h, inv)), bucket}
	}
	return engine.Sequence{validate(h, inv.Backups.Schedule), Program(h, inv), bucket, timer(h, inv.Backups.Schedule)}
}

func validate(h *host.Host, schedule string) engine.Action {
	verdict := h.Probe(remote.Script("judge schedule", judgeSchedule, schedule))
	return engine.Funcs{OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		said, err := verdict.Read(ctx)
		if reason, refused := strings.CutSuffix(said, "refused\n"); refused {
			return nil, diag.Refuse("systemd does not take backups.schedule %q:%s", schedule, resource.Indent(reason))
		} else if strings.Contains(said, "Next elapse: never") {
			return nil, diag.Refuse("backups.schedule %q never comes; false switches the timer off", schedule)
		}
		return nil, err
	}}
}

// timer stops before its files change, so a killed run leaves it stopped, which the next one sees.
func timer(h *host.Host, schedule string) engine.Action {
	files := resource.NewFiles(h, "", unitFiles(schedule)...)
	state := h.Probe(remote.Command("systemctl", "show", "--property=ActiveState,UnitFileState", Unit+".timer"))
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			changes, err := files.Check(ctx)
			if err != nil {
				return nil, err
			}
			said, err := state.Read(ctx)
			if !strings.Contains(said, "ActiveState=active\n") || !strings.Contains(said, "UnitFileState=enabled\n") {
				changes = append(changes, engine.Change{Op: engine.Add, Kind: "timer", Name: Unit, Summary: "start"})
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			if err := h.Do(ctx, remote.Script("stop units", stopUnits, Unit+".timer")); err != nil {
				return err
			}
			if err := files.Apply(ctx, changes); err != nil {
				return err
			}
			return h.Do(ctx, remote.Script("start timer", startTimer, Unit))
		},
	}
}

func removeTimer(h *host.Host) engine.Action {
	return resource.When(h.Probe(remote.Script("present", printPresent, timerPath, servicePath)).Prints,
		engine.Change{Op: engine.Delete, Kind: "timer", Name: Unit, Summary: "stop and remove"},
		h.Doing(
			remote.Script("stop units", stopUnits, Unit+".timer", Unit+".service"),
			remote.Command("rm", "-f", "--", outcomePath, duePath),
			remote.Script("remove timer", removeUnits, Unit, timerPath, servicePath),
		))
}

func absent(h *host.Host, paths ...string) engine.Action {
	return resource.Listed(h.Probe(remote.Script("present", printPresent, paths...)),
		engine.Change{Op: engine.Delete, Kind: "file", Summary: "remove"},
		func(ctx context.Context, found []string) error { return h.Do(ctx, host.RemoveTree(found...)) })
}

// Remove takes the timer, the script and the bucket's keys from a host. Its backups stay.
func Remove(h *host.Host) engine.Action {
	return engine.Sequence{removeTimer(h), absent(h, configFolder, scriptPath)}
}

// Delete stops the timer, and deletes the host's backups of the cluster with the ID. Those of other clusters may be the
// only copies, so it leaves and names them.
func Delete(h *host.Host, id string) engine.Action {
	folder, unfinished := path.Join(layout.Backups, id), path.Join(layout.Backups, ".unfinished-"+h.Name)
	remove := resource.Listed(h.Probe(remote.Script("present", printPresent, folder, unfinished)),
		engine.Change{Op: engine.Delete, Kind: "backups", Summary: "delete"},
		func(ctx context.Context, found []string) error { return h.Do(ctx, host.RemoveTree(found...)) })
	nameOthers := engine.Wait("notice", func(ctx context.Context) error {
		cards, err := h.ReadInFolders(ctx, layout.Backups, "*"+backup.CardSuffix)
		var others []string
		for card := range cards {
			others = append(others, path.Dir(card))
		}
		if slices.Sort(others); others != nil {
			engine.Notice(ctx, "%s keeps the backups of other clusters, which hold their keys: %s",
				h.Name, strings.Join(slices.Compact(others), ", "))
		}
		return err
	})
	// The Remove that follows names the timer.
	return engine.Sequence{resource.Quietly(removeTimer(h)), resource.If(id != "", remove), nameOthers}
}

// Package auditd keeps the inventory's rules in a host's audit daemon.
package auditd

import (
	"context"
	"errors"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

// augenrules joins the files in rules.d. auditctl ($1) loads them, since systemctl may be barred from reloading auditd.
const loadScript = `
command -v augenrules >/dev/null || exit 0
augenrules >/dev/null
"$1" -R /etc/audit/audit.rules >/dev/null`

// Rules starts auditd if the inventory has rules for it. When the last rule leaves, auditd stays with the host's own.
func Rules(h *host.Host, inv *inventory.Cluster) engine.Action {
	inv = inv.For(h.Node)
	lines, audit := inv.Services.Audit.Rules, inv.Services.Packages.Association(h.Facts.Release(), "audit")
	if len(lines) == 0 {
		return loaded(h, audit.Executable)
	}
	state := h.Probe(remote.Command("systemctl", "show", "--property=ActiveState,UnitFileState", "--", audit.Service))
	stopped := state.Is(func(output string) bool {
		return !strings.Contains(output, "ActiveState=active\n") || !strings.Contains(output, "UnitFileState=enabled\n")
	})
	start := func(ctx context.Context) error {
		err := h.Do(ctx, remote.Command("systemctl", "enable", "--now", "--quiet", "--", audit.Service))
		return resource.WithJournal(ctx, h, audit.Service, err)
	}
	rules := resource.File{Path: audit.Config, Content: strings.Join(lines, "\n") + "\n", Mode: 0o600}
	return engine.Sequence{
		resource.When(stopped, engine.Change{Op: engine.Add, Kind: "service", Name: audit.Service, Summary: "start"}, start),
		loaded(h, audit.Executable, rules),
	}
}

// loaded keeps the files and gives the kernel their rules. If it refuses one, the old rules come back.
func loaded(h *host.Host, auditctl string, wanted ...resource.File) engine.Action {
	files, previous := resource.NewFiles(h, "auditd", wanted...), resource.NewPrevious(h, "auditd")
	load := h.Doing(remote.Script("load audit rules", loadScript, auditctl))
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			changes, err := files.Check(ctx)
			if err != nil {
				return nil, err
			}
			pending, err := previous.Pending(ctx)
			if pending || len(changes) > 0 {
				changes = append(changes, engine.Change{Kind: "audit rules", Name: "auditd", Summary: "load"})
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			// The record of the files is saved too, so that it comes back with them.
			paths := append(resource.Names(changes, "file"), resource.Names(changes, "record")...)
			if err := previous.Save(ctx, paths...); err != nil {
				return err
			}
			if err := files.Apply(ctx, changes); err != nil {
				return err
			}
			failure := load(ctx)
			if failure == nil {
				return previous.Forget(ctx)
			}
			if err := previous.Restore(ctx); err != nil {
				return errors.Join(failure, err)
			}
			return errors.Join(resource.Reverted{Cause: failure}, load(ctx), previous.Forget(ctx))
		},
	}
}

// Package auditd keeps the inventory's rules in a host's audit daemon.
package auditd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

const rulesPath = "/etc/audit/rules.d/installer.rules"

// On RHEL, systemctl may neither restart nor reload auditd, and augenrules needs neither.
const loadScript = `command -v augenrules >/dev/null || exit 0; augenrules --load >/dev/null`

// Rules installs and starts auditd if the inventory has rules for it. When the last rule leaves, auditd stays with the host's own.
func Rules(h *host.Host, inv *inventory.Cluster) engine.Action {
	lines := inv.Services.Audit.Rules
	if len(lines) == 0 {
		return loaded(h)
	}
	name := map[host.Family]string{host.Debian: "auditd", host.RHEL: "audit"}[h.Facts.Family]
	state := h.Probe(remote.Command("systemctl", "show", "--property=ActiveState,UnitFileState", "auditd.service"))
	return engine.Sequence{
		resource.NewPackages(h, name),
		resource.When(
			func(ctx context.Context) (bool, error) {
				output, err := state.Read(ctx)
				return !strings.Contains(output, "ActiveState=active\n") || !strings.Contains(output, "UnitFileState=enabled\n"), err
			},
			engine.Change{Kind: "service", Name: "auditd", Summary: "start"},
			func(ctx context.Context) error {
				if err := h.Do(ctx, remote.Command("systemctl", "enable", "--now", "--quiet", "auditd.service")); err != nil {
					return fmt.Errorf("%w%s", err, resource.Journal(ctx, h, "auditd"))
				}
				return nil
			},
		),
		loaded(h, resource.File{Path: rulesPath, Content: strings.Join(lines, "\n") + "\n", Mode: 0o600}),
	}
}

// loaded keeps the files and gives the kernel their rules. If it refuses one, the old rules come back.
func loaded(h *host.Host, wanted ...resource.File) engine.Action {
	files, previous := resource.NewFiles(h, "auditd", wanted...), resource.NewPrevious(h, "auditd")
	load := func(ctx context.Context) error { return h.Do(ctx, remote.Script("augenrules --load", loadScript)) }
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
			if err := previous.Save(ctx, rulesPath); err != nil {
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

package system

import (
	"context"
	_ "embed"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
)

//go:embed apparmor.sh
var appArmorScript string

// appArmorRecords holds the mode that each file had before we changed it.
const appArmorRecords = layout.State + "/apparmor"

// appArmor sets the modes of profiles. A file whose profiles leave the inventory gets back the mode that it had.
func appArmor(h *host.Host, inv *inventory.Cluster) engine.Action {
	modes := map[string]string{}
	for mode, profiles := range inv.Services.Security.AppArmor {
		for _, profile := range profiles {
			modes[profile] = mode
		}
	}
	return optional(h, "apparmor", len(modes) > 0 && h.Facts.AppArmor, func() engine.Action {
		args := append([]string{"show", appArmorRecords}, slices.Sorted(maps.Keys(modes))...)
		state := h.Probe(remote.Script("apparmor", appArmorScript, args...))
		var warn sync.Once
		return engine.Funcs{
			OnCheck: func(ctx context.Context) ([]engine.Change, error) {
				output, err := state.Read(ctx)
				changes, warnings := appArmorChanges(output, modes)
				warn.Do(func() {
					for _, warning := range warnings {
						engine.Warn(ctx, "%s", warning)
					}
				})
				return changes, err
			},
			OnApply: func(ctx context.Context, changes []engine.Change) error {
				var cmds []remote.Cmd
				for _, c := range changes {
					cmds = append(cmds, remote.Script("apparmor", appArmorScript, c.Summary, appArmorRecords, c.Name, c.After))
				}
				return h.Do(ctx, cmds...)
			},
		}
	})
}

// appArmorChanges reads lines of "profile NAME [FILE MODE]" and "record FILE MODE ORIGINAL".
func appArmorChanges(state string, modes map[string]string) (changes []engine.Change, warnings []string) {
	strictness := func(profile string) int {
		return slices.Index([]string{"disable", "complain", "enforce"}, modes[profile])
	}
	deciding, present, originals := map[string]string{}, map[string]string{}, map[string]string{} // by file
	for line := range strings.Lines(state) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case len(fields) < 4:
			warnings = append(warnings, "/etc/apparmor.d has no profile "+fields[1]+", so its mode is not set")
		case fields[0] == "record":
			present[fields[1]], originals[fields[1]] = fields[2], fields[3]
		default:
			profile, file := fields[1], fields[2]
			if other := deciding[file]; other != "" && modes[other] != modes[profile] {
				if strictness(other) > strictness(profile) {
					profile, other = other, profile
				}
				warnings = append(warnings, "the AppArmor profile "+other+" is in "+path.Base(file)+" with "+profile+
					", so both are set to "+modes[profile])
			}
			deciding[file], present[file] = profile, fields[3]
		}
	}
	for _, file := range slices.Sorted(maps.Keys(present)) {
		change := engine.Change{Kind: "apparmor", Name: file, Summary: "set"}
		change.Before, change.After = present[file], modes[deciding[file]]
		if change.After == "" {
			change.Summary, change.After = "restore", originals[file]
		} else if change.Before == change.After {
			continue
		}
		changes = append(changes, change)
	}
	return changes, warnings
}

package system

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed swap_state.sh
var swapStateScript string

// disabledLine starts a line of another program's file that we have turned into a comment.
const disabledLine = "# disabled by installer: "

// Until it reloads, systemd keeps the units that it made of the old fstab and may start them again.
const replaceFstab = `
chmod --reference=/etc/fstab /etc/.fstab.new
mv -f /etc/.fstab.new /etc/fstab
systemctl daemon-reload`

// Swap turns swap off, now and after a reboot. A host that has none is not touched.
func Swap(h *host.Host) engine.Action {
	state := h.Probe(remote.Script("swap-state", swapStateScript))
	live := resource.Probed(state, func(output string) (changes []engine.Change) {
		for _, line := range slices.Compact(slices.Sorted(strings.Lines(output))) {
			verb, name, _ := strings.Cut(strings.TrimSpace(line), " ")
			changes = append(changes, engine.Change{Kind: "swap", Name: name, Summary: verb})
		}
		return changes
	}, func(ctx context.Context, changes []engine.Change) error {
		for _, change := range changes {
			if change.Summary == "swapoff" {
				cmd := remote.Command("swapoff", "--all")
				cmd.Job = "swapoff" // it reads everything back into memory
				return h.Do(ctx, cmd)
			}
			if err := h.Do(ctx, remote.Command("systemctl", "--quiet", change.Summary, "--", change.Name)); err != nil {
				return err
			}
		}
		return nil
	})
	return engine.Sequence{fstab(h), live}
}

// fstab keeps the file's mode and shows no diff of it, since lines for network mounts may hold passwords.
func fstab(h *host.Host) engine.Action {
	content := h.Probe(host.Cat("/etc/fstab"))
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		before, err := content.Read(ctx)
		edited, devices := withoutSwap(before)
		summary := "comment out swap on " + strings.Join(devices, ", ")
		change := engine.Change{Kind: "file", Name: "/etc/fstab", Summary: summary}
		return resource.If(len(devices) > 0, resource.Due(change, func(ctx context.Context) error {
			if err := h.Write(ctx, "/etc/.fstab.new", 0o600, edited); err != nil {
				return err
			}
			return h.Do(ctx, remote.Script("fstab", replaceFstab))
		})), err
	})
}

func withoutSwap(fstab string) (edited string, devices []string) {
	var text strings.Builder
	for line := range strings.Lines(fstab) {
		fields := append(strings.Fields(line), "", "", "", "")
		atBoot := !slices.Contains(strings.Split(fields[3], ","), "noauto")
		if !strings.HasPrefix(fields[0], "#") && fields[2] == "swap" && atBoot {
			text.WriteString(disabledLine)
			devices = append(devices, fields[0])
		}
		text.WriteString(line)
	}
	return text.String(), devices
}

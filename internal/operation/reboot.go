package operation

import (
	"context"
	"strings"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

// rebootPath holds the boot that a host is to leave, from the start of a rolling reboot until all its hosts are back.
const rebootPath = layout.State + "/reboot"

// BeginReboot records the host's present boot as the one to leave, unless an interrupted run has recorded one.
func BeginReboot(h *host.Host) engine.Action {
	return recordReboot(h, true, remote.Script("record the boot", `
mkdir -p "${1%/*}"
[ -f "${1%/*}/format" ] || echo "$3" >"${1%/*}/format"
echo "$2" >"$1.new"; sync "$1.new"; mv "$1.new" "$1"`, rebootPath, h.Facts.BootID, cluster.StateFormat))
}

// EndReboot removes the record.
func EndReboot(h *host.Host) engine.Action {
	return recordReboot(h, false, remote.Command("rm", "-f", "--", rebootPath))
}

func recordReboot(h *host.Host, wanted bool, cmd remote.Cmd) engine.Action {
	due := func(ctx context.Context) (bool, error) {
		id, err := h.ReadFile(ctx, rebootPath)
		return (strings.TrimSpace(id) != "") != wanted, err
	}
	change := engine.Change{Kind: "record", Name: "reboot", Quiet: true}
	return resource.When(due, change, func(ctx context.Context) error { return h.Do(ctx, cmd) })
}

package cluster

import (
	"context"
	"strings"

	"installer/internal/host"
	"installer/internal/remote"
)

// rebootPath holds the boot that a host is to leave, from the start of a rolling reboot until all its hosts are back.
const rebootPath = remote.StateDir + "/reboot"

// BootToLeave returns the boot id that an unfinished rolling reboot has recorded on a host, or nothing.
func BootToLeave(ctx context.Context, h *host.Host) (string, error) {
	id, err := h.ReadFile(ctx, rebootPath)
	return strings.TrimSpace(id), err
}

// BeginReboot records the host's present boot as the one to leave.
func BeginReboot(ctx context.Context, h *host.Host) error {
	return h.Do(ctx, remote.Script("record the boot", `
mkdir -p "${1%/*}"
[ -f "${1%/*}/format" ] || echo "$3" >"${1%/*}/format"
echo "$2" >"$1.new"; sync "$1.new"; mv "$1.new" "$1"`, rebootPath, h.Facts.BootID, StateFormat))
}

// EndReboot removes the record.
func EndReboot(ctx context.Context, h *host.Host) error {
	return h.Do(ctx, remote.Command("rm", "-f", "--", rebootPath))
}

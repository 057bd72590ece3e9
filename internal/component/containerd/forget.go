package containerd

import (
	"context"
	_ "embed"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed forget.sh
var forgetScript string

// Prints the files of the unit that the record $2 lists, the list of nodes $3, and our configuration files that are
// private, which only logins make them. The record $4 lists all of those but $5.
const printAccess = `
header=$1
[ ! -e "$2" ] || cat -- "$2"
[ ! -e "$3" ] || printf '%s\n' "$3"
{ [ ! -e "$4" ] || cat -- "$4"; printf '%s\n' "$5"; } | while IFS= read -r path; do
	if [ "$path" != "$3" ] && [ -e "$path" ] && [ "$(stat -L -c %a -- "$path")" = 600 ] &&
		grep -qxF -e "$header" -- "$path"; then
		printf '%s\n' "$path"
	fi
done`

// ForgetAccess takes the proxy and the registries' logins, which hold passwords, from a host that runs no more pods.
func ForgetAccess(h *host.Host) engine.Action {
	program := h.Program(name)
	record := layout.Owned + "/" + program.Service
	found := h.Probe(remote.Script("access", printAccess,
		strings.TrimSpace(header), record, nodeListPath, layout.Owned+"/"+registriesSet, program.Config))
	like := engine.Change{Op: engine.Delete, Kind: "file", Summary: "remove"}
	return resource.Listed(found, like, func(ctx context.Context, files []string) error {
		args := append([]string{record, program.Service + ".service"}, files...)
		return h.Do(ctx, remote.Script("forget access", forgetScript, args...))
	})
}

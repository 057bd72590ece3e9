package containerd

import (
	"context"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

// Prints the files of the unit that the record $2 lists, the list of nodes $3, and those of our configuration files that are
// private, which only logins make them. The record $4 lists all of those but $5.
const printAccess = `
header=$1
[ ! -e "$2" ] || cat -- "$2"
[ ! -e "$3" ] || printf '%s\n' "$3"
{ [ ! -e "$4" ] || cat -- "$4"; printf '%s\n' "$5"; } | while IFS= read -r path; do
	if [ "$path" != "$3" ] && [ -e "$path" ] && [ "$(stat -L -c %a -- "$path")" = 600 ] && grep -qxF -e "$header" -- "$path"; then
		printf '%s\n' "$path"
	fi
done`

// The record goes last: while it is there, containerd may still run with the proxy.
const removeAccess = `
record=$1 unit=$2
shift 2
rm -f -- "$@"
systemctl daemon-reload
! systemctl is-active --quiet "$unit" || systemctl restart "$unit"
rm -f -- "$record"`

// ForgetAccess takes the proxy and the registries' logins, which hold passwords, from a host that runs no more pods.
func ForgetAccess(h *host.Host) engine.Action {
	const records = remote.StateDir + "/owned/"
	program := h.Program(name)
	found := h.Probe(remote.Script("access", printAccess, strings.TrimSpace(header), records+program.Service, nodeListPath, records+registriesSet, program.Config))
	return engine.Funcs{
		OnCheck: func(ctx context.Context) (changes []engine.Change, _ error) {
			listing, err := found.Read(ctx)
			for line := range strings.Lines(listing) {
				changes = append(changes, engine.Change{Op: engine.Delete, Kind: "file", Name: strings.TrimSuffix(line, "\n"), Summary: "remove"})
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			args := []string{records + program.Service, program.Service + ".service"}
			for _, change := range changes {
				args = append(args, change.Name)
			}
			return h.Do(ctx, remote.Script("forget access", removeAccess, args...))
		},
	}
}

package controlplane

import (
	"context"
	"fmt"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
	"installer/internal/resource"
)

// A link cannot replace a file, so one that another step has just written stays.
const provideScript = `
mkdir -p "${1%/*}"
new=$(mktemp "$1.XXXXXX")
trap 'rm -f "$new"' EXIT
cat >"$new"
sync "$new"
ln "$new" "$1" 2>/dev/null || [ -e "$1" ]
sync "${1%/*}"`

// Provide creates a file that only root can read, if the host lacks it. It never changes one that is there.
func Provide(h *host.Host, path, content string) engine.Action {
	missing := h.Probe(remote.Script("exists", `[ -e "$1" ] || echo missing`, path))
	return resource.When(
		func(ctx context.Context) (bool, error) {
			output, err := missing.Read(ctx)
			return output != "", err
		},
		engine.Change{Op: engine.Add, Kind: "file", Name: path, Summary: "create"},
		func(ctx context.Context) error {
			cmd := remote.Script("create", provideScript, path)
			cmd.Stdin = []byte(content)
			return h.Do(ctx, cmd)
		},
	)
}

// HandOver copies one of the API server's files from the first member that has it.
// Only with replace is a file of the host's own lost.
func HandOver(ctx context.Context, members []*host.Host, to *host.Host, path string, replace bool) error {
	if own, err := to.ReadFile(ctx, path); err != nil || own != "" && !replace {
		return err
	}
	for _, member := range members {
		content, err := member.ReadFile(ctx, path)
		if err != nil {
			return fmt.Errorf("%s: %w", member.Name, err)
		} else if content != "" {
			return to.Write(ctx, path, 0o600, content)
		}
	}
	return fmt.Errorf("no control plane has %s", path)
}

// Package userfiles places the inventory's `files` on hosts, and takes them away again.
package userfiles

import (
	"context"
	_ "embed"
	"slices"
	"strconv"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
	"installer/internal/secret"
)

//go:embed claim.sh
var claimScript string

//go:embed release.sh
var releaseScript string

const (
	// recordPath lists the paths that we have placed on a host, one to a line.
	recordPath = layout.Owned + "/files"
	// originals holds, under its own path, each file that one of ours has replaced.
	originals = layout.Owned + "/originals"
)

// Only content that is small, and that everyone may read, leaves the host.
const describeScript = `
[ ! -d "$1" ] || { echo "$1 is a folder" >&2; exit 1; }
[ -e "$1" ] || exit 0
digest=$(sha256sum <"$1")
echo "$(stat -L -c '%a %U %G %u %g' -- "$1") ${digest%% *}"
[ -z "$(find -L "$1" -perm -004 -size "-$2c")" ] || cat -- "$1"`

// Place writes those of the files that go to a host.
func (s *Set) Place(h *host.Host) engine.Action {
	var actions engine.Sequence
	for _, f := range s.files {
		if f.Picks(h.Node) {
			actions = append(actions, s.place(h, f))
		}
	}
	return actions
}

func (s *Set) place(h *host.Host, f file) engine.Action {
	record := h.Probe(host.Cat(recordPath))
	found := h.Probe(remote.Script("describe", describeScript, f.Path, strconv.Itoa(diffLimit+1)))
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			wanted, err := f.summary()
			if err != nil {
				return nil, err
			}
			if f.Private() || slices.Contains(s.inventory.Secrets, secret.Value(f.Content)) {
				wanted.text = ""
			}
			outputs, err := h.ReadAll(ctx, found, record)
			if err != nil {
				return nil, err
			}
			changes := f.compare(wanted, outputs[0])
			if !slices.Contains(resource.Lines(outputs[1]), f.Path) {
				changes = slices.Insert(changes, 0, engine.Change{Kind: "record", Name: f.Path, Quiet: true})
			}
			return changes, nil
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			if changes[0].Quiet {
				err := h.Do(ctx, remote.Script("claim", claimScript, recordPath, originals, f.Path))
				if err != nil || len(changes) == 1 {
					return err
				}
			}
			content, err := open(f.File)
			if err != nil {
				return err
			}
			defer content.Close()
			return h.Upload(ctx, remote.File{Path: f.Path, Mode: f.Permissions, Owner: f.Owner, Content: content})
		},
	}
}

func (f file) compare(wanted summary, description string) []engine.Change {
	header, text, exists := strings.Cut(description, "\n")
	change := engine.Change{Op: engine.Modify, Kind: "file", Name: f.Path}
	switch change.Summary = resource.AccessChange(header, f.Permissions, f.Owner); {
	case !exists:
		change.Op, change.Summary = engine.Add, "create"
	case !strings.HasSuffix(header, " "+wanted.digest):
		change.Summary = "update"
		if text != "" && wanted.text != "" && isText(text) {
			change.Before, change.After = text, wanted.text
		}
	case change.Summary == "":
		return nil
	}
	return []engine.Change{change}
}

// Remove takes from a host the files that we have placed, other than those to keep. What they replaced comes back.
func Remove(h *host.Host, keep ...string) engine.Action {
	like := engine.Change{Op: engine.Delete, Kind: "file", Summary: "remove, or put back what it replaced"}
	return resource.Probed(h.Probe(host.Cat(recordPath)), func(record string) []engine.Change {
		gone := slices.DeleteFunc(resource.Lines(record), func(path string) bool { return slices.Contains(keep, path) })
		return resource.Changes(like, gone...)
	}, func(ctx context.Context, changes []engine.Change) error {
		var cmds []remote.Cmd
		for _, change := range changes {
			cmds = append(cmds, remote.Script("release", releaseScript, recordPath, originals, change.Name))
		}
		return h.Do(ctx, cmds...)
	})
}

// Package userfiles places the inventory's `files` on hosts, and takes them away again.
package userfiles

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
	"installer/internal/secret"
)

const (
	// recordPath lists the paths that we have placed on a host, one to a line.
	recordPath = remote.StateDir + "/owned/files"
	// originals holds, under its own path, each file that one of ours has replaced.
	originals = remote.StateDir + "/owned/originals"
)

// Only content that is small, and that everyone may read, leaves the host.
const describeScript = `
[ ! -d "$1" ] || { echo "$1 is a folder" >&2; exit 1; }
[ -e "$1" ] || exit 0
digest=$(sha256sum <"$1")
echo "$(stat -L -c '%a %U %G %u %g' -- "$1") ${digest%% *}"
[ -z "$(find -L "$1" -perm -004 -size "-$2c")" ] || cat -- "$1"`

// A path enters the record before it is written, and after its original is safe.
const claimScript = `
record=$1 original=$2$3 path=$3
install -d -m 700 "$2"
rm -f -- "$original"
if [ -e "$path" ] || [ -L "$path" ]; then
	mkdir -p "${original%/*}"
	cp -pP -- "$path" "$original"
	sync "${original%/*}"
fi
printf '%s\n' "$path" >>"$record"`

const releaseScript = `
record=$1 original=$2$3 path=$3
if [ -e "$original" ] || [ -L "$original" ]; then
	[ ! -d "${path%/*}/" ] || cp -pP --remove-destination -- "$original" "$path"
else
	rm -f -- "$path"
fi
{ grep -vxF -- "$path" "$record" || [ $? = 1 ]; } >"$record.new"
mv "$record.new" "$record"
rm -f -- "$original"`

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
			description, err := found.Read(ctx)
			if err != nil {
				return nil, err
			}
			changes := f.compare(wanted, description)
			owned, err := recorded(ctx, record)
			if !slices.Contains(owned, f.Path) {
				changes = slices.Insert(changes, 0, engine.Change{Kind: "record", Name: f.Path, Quiet: true})
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			if changes[0].Quiet {
				if err := h.Do(ctx, remote.Script("claim", claimScript, recordPath, originals, f.Path)); err != nil || len(changes) == 1 {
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
	var mode fs.FileMode
	var user, group, uid, gid, digest string
	_, _ = fmt.Sscanf(header, "%o %s %s %s %s %s", &mode, &user, &group, &uid, &gid, &digest) // an unreadable header differs from any wanted one
	wantUser, wantGroup, _ := strings.Cut(f.Owner, ":")
	change := engine.Change{Op: engine.Modify, Kind: "file", Name: f.Path}
	switch {
	case !exists:
		change.Op, change.Summary = engine.Add, "create"
	case digest != wanted.digest:
		change.Summary = "update"
		if text != "" && wanted.text != "" && isText(text) {
			change.Before, change.After = text, wanted.text
		}
	case mode != f.Permissions:
		change.Summary = fmt.Sprintf("mode %04o becomes %04o", uint32(mode), uint32(f.Permissions))
	case !slices.Contains([]string{user, uid}, wantUser) || !slices.Contains([]string{"", group, gid}, wantGroup):
		change.Summary = fmt.Sprintf("owner %s:%s becomes %s", user, group, f.Owner)
	default:
		return nil
	}
	return []engine.Change{change}
}

// Remove takes from a host the files that we have placed, other than those to keep. What one of them replaced comes back.
func Remove(h *host.Host, keep ...string) engine.Action {
	record := h.Probe(host.Cat(recordPath))
	return engine.Funcs{
		OnCheck: func(ctx context.Context) (changes []engine.Change, _ error) {
			owned, err := recorded(ctx, record)
			for _, path := range owned {
				if !slices.Contains(keep, path) {
					const summary = "remove, or put back what it replaced"
					changes = append(changes, engine.Change{Op: engine.Delete, Kind: "file", Name: path, Summary: summary})
				}
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			for _, change := range changes {
				if err := h.Do(ctx, remote.Script("release", releaseScript, recordPath, originals, change.Name)); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

func recorded(ctx context.Context, record *host.Probe) ([]string, error) {
	listing, err := record.Read(ctx)
	return strings.FieldsFunc(listing, func(r rune) bool { return r == '\n' }), err
}

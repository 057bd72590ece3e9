package system

import (
	"context"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

// Services sets up what needs the host's packages and must precede its services. It is nil if all of that is unused.
func Services(h *host.Host, inv *inventory.Cluster, peers []*host.Host) engine.Action {
	return Series(timeSync(h, inv), seLinux(h, inv), appArmor(h, inv), firewall(h, inv, peers))
}

// Undo takes back what the inventory's optional keys did, as if they had all left it. Packages stay.
func Undo(h *host.Host) engine.Action {
	none := &inventory.Cluster{}
	all := engine.Sequence{Services(h, none, nil), repositories(h, none, nil), Resolver(h, none), Unmanaged(h, none)}
	return slices.DeleteFunc(all, isNil)
}

// Series is a sequence without its nil actions. It is nil if all are, and spares a lone action a second check.
func Series(actions ...engine.Action) engine.Action {
	switch actions = slices.DeleteFunc(actions, isNil); len(actions) {
	case 0:
		return nil
	case 1:
		return actions[0]
	}
	return engine.Sequence(actions)
}

func isNil(action engine.Action) bool { return action == nil }

// optional builds a feature's action only if the inventory wants it or the host still has it, so that an unused one
// costs nothing. The host is marked before the first change, and until the last is undone.
func optional(h *host.Host, feature string, wanted bool, build func() engine.Action) engine.Action {
	const folder = layout.State + "/features"
	mark := func(script string) engine.Action {
		due := h.Probe(host.Exists(folder + "/" + feature)).Is(func(found string) bool { return (found != "") != wanted })
		return resource.When(due, engine.Change{Kind: "record", Name: feature, Quiet: true},
			h.Doing(remote.Script("mark", script, folder, feature)))
	}
	switch marked := slices.Contains(h.Facts.Features, feature); {
	case wanted && marked:
		return build()
	case wanted:
		return engine.Sequence{mark(`mkdir -p "$1"; : >"$1/$2"`), build()}
	case marked:
		return engine.Sequence{build(), mark(`rm -f "$1/$2"`)}
	}
	return nil
}

// notifying calls notify after the changes of an action. That it is pending is on disk, in case the run is killed.
func notifying(
	h *host.Host, action engine.Action, change engine.Change, notify func(context.Context) error,
) engine.Action {
	path := layout.State + "/owed/" + change.Name
	record := h.Probe(host.Cat(path))
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			changes, err := action.Check(ctx)
			if err != nil {
				return nil, err
			}
			pending, err := record.Prints(ctx)
			if pending || len(engine.Visible(changes)) > 0 {
				changes = append(changes, change)
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			if last := changes[len(changes)-1]; last.Kind != change.Kind {
				return action.Apply(ctx, changes)
			}
			if err := h.Write(ctx, path, 0o644, change.Summary+"\n"); err != nil {
				return err
			}
			if err := engine.Converge(ctx, action); err != nil {
				return err
			}
			if err := notify(ctx); err != nil {
				return err
			}
			return h.Do(ctx, remote.Command("rm", "-f", "--", path))
		},
	}
}

// originalSuffix marks the host's own version of a file. It stays in its folder, where a relative link still works.
const originalSuffix = ".installer-original"

const (
	// A host that had no such file gets an empty one back.
	keepOriginal = `
[ ! -e "$2" ] && [ ! -L "$2" ] || exit 0
if [ -e "$1" ] || [ -L "$1" ]; then cp -a -- "$1" "$2.new"; else mkdir -p "${1%/*}"; : >"$2.new"; fi
mv -fT -- "$2.new" "$2"`
	printOwnership = `[ ! -L "$1" ] || echo link; [ ! -e "$2" ] && [ ! -L "$2" ] || echo kept`
)

// replaceFile puts a plain file in the place of one of the host's own. With no content, it puts the original back.
func replaceFile(h *host.Host, path, content string) engine.Action {
	original := path + originalSuffix
	ownership := h.Probe(remote.Script("ownership", printOwnership, path, original))
	if content == "" {
		return resource.When(ownership.Is(func(state string) bool { return strings.Contains(state, "kept") }),
			engine.Change{Kind: "file", Name: path, Summary: "put the original back"},
			h.Doing(remote.Script("restore", `mv -fT -- "$1" "$2"`, original, path)))
	}
	file := resource.NewFiles(h, "", resource.File{Path: path, Content: content})
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			changes, err := file.Check(ctx)
			if err != nil || len(changes) > 0 {
				return changes, err
			}
			state, err := ownership.Read(ctx)
			if strings.Contains(state, "link") {
				changes = append(changes, engine.Change{Kind: "file", Name: path, Summary: "replace the link with a file"})
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			if err := h.Do(ctx, remote.Script("keep-original", keepOriginal, path, original)); err != nil {
				return err
			}
			return file.Apply(ctx, changes)
		},
	}
}

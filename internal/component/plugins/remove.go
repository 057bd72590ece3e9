package plugins

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/helm"
	"installer/internal/host"
	"installer/internal/remote"
)

// removalTimeout limits the hooks of a release whose plugin, with its timeout, has left the file.
const removalTimeout = 10 * time.Minute

// leftovers is what a plugin has made and no longer wants, and no other plugin has.
type leftovers struct {
	set *Set
	record
	// kept may hold users' data, or was there before the plugin.
	kept []owned
}

func (s *Set) leftovers(name string, wanted *record) leftovers {
	l, last := leftovers{set: s}, s.records[name]
	if last == nil {
		return l
	}
	unwanted := func(has func(*record) bool) bool { return !has(wanted) && !s.elsewhere(name, has) }
	for _, o := range slices.Backward(last.Objects) {
		switch {
		case !unwanted(func(r *record) bool { return r.find(o) != nil }):
		case holdsData(o.Kind) || o.Found && o.Kind != "Node":
			l.kept = append(l.kept, o)
		default:
			l.Objects = append(l.Objects, o)
		}
	}
	for _, release := range slices.Backward(last.Releases) {
		if unwanted(func(r *record) bool { return slices.Contains(r.Releases, release) }) {
			l.Releases = append(l.Releases, release)
		}
	}
	for _, file := range last.Files {
		if unwanted(func(r *record) bool { return slices.Contains(r.Files, file) }) {
			l.Files = append(l.Files, file)
		}
	}
	return l
}

func (l leftovers) changes() []engine.Change {
	var changes []engine.Change
	for _, release := range l.Releases {
		changes = append(changes, engine.Change{Kind: "release", Name: release, Summary: "uninstall"})
	}
	for _, o := range l.Objects {
		summary := "delete"
		if o.Kind == "Node" {
			summary = "take the plugin's fields off"
		}
		changes = append(changes, engine.Change{Kind: o.Kind, Name: o.path(), Summary: summary})
	}
	for _, file := range l.Files {
		changes = append(changes, engine.Change{Kind: "file", Name: file, Summary: "remove"})
	}
	for _, o := range l.kept {
		changes = append(changes, engine.Change{Kind: o.Kind, Name: o.path(), Summary: "leave in the cluster"})
	}
	return changes
}

// remove deletes plain objects before releases, whose controllers may have to let them go.
func (l leftovers) remove(ctx context.Context, timeout time.Duration) error {
	for _, o := range l.Objects {
		if o.Helm {
			continue
		}
		if err := l.set.api.delete(ctx, o); err != nil {
			return fmt.Errorf("deleting %s: %w", o, err)
		}
	}
	for _, release := range l.Releases {
		namespace, name, _ := strings.Cut(release, "/")
		if err := helm.Uninstall(l.set.api.Config(), namespace, name, timeout); err != nil {
			return fmt.Errorf("uninstalling %s: %w", release, err)
		}
	}
	var left []string
	for _, file := range l.Files {
		name, path, _ := strings.Cut(file, ":")
		if i := slices.IndexFunc(l.set.Hosts, func(h *host.Host) bool { return h.Name == name }); i < 0 {
			left = append(left, file)
		} else if err := l.set.Hosts[i].Do(ctx, remote.Command("rm", "-f", "--", path)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, o := range l.kept {
		left = append(left, o.String())
	}
	if len(left) > 0 {
		engine.Notice(ctx, "left for you to delete, since they may hold data, were there before, or are out of reach: %s", strings.Join(left, ", "))
	}
	return nil
}

// removal takes out a plugin that has left the inventory.
type removal struct {
	set  *Set
	name string
}

func (r removal) check(context.Context) ([]engine.Change, error) {
	if r.name == r.set.abandoned {
		return []engine.Change{{Kind: "plugin", Name: r.name, Summary: "stop managing it; as the pod network, it is left running"}}, nil
	}
	changes := []engine.Change{{Kind: "plugin", Name: r.name, Summary: "remove", Restarts: []string{r.name}}}
	return append(changes, r.set.leftovers(r.name, &record{}).changes()...), nil
}

func (r removal) apply(ctx context.Context, _ []engine.Change) error {
	if err := r.set.endOutdated(ctx, r.name, ""); err != nil {
		return err
	}
	if r.name != r.set.abandoned {
		if err := r.set.leftovers(r.name, &record{}).remove(ctx, removalTimeout); err != nil {
			return err
		}
	}
	delete(r.set.records, r.name)
	return writeRecord(ctx, r.set.api.Client, r.name, nil)
}

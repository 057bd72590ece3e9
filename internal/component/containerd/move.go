package containerd

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

// stagingDir is in the folder that an upgrade removes at its end.
const stagingDir = remote.StateDir + "/staged/containerd"

// The configuration may hold logins, so it is not printed.
const tryStaged = `
"$1" --version
"$1" --config "$2" config dump >/dev/null`

func stagedPath(file string) string { return path.Join(stagingDir, path.Base(file)) }

func staged(file resource.Download) resource.Download {
	if file.Path = stagedPath(file.Path); file.Unpack != "" {
		file.Unpack = stagingDir
	}
	return file
}

// StagedFiles returns what Stage fetches.
func StagedFiles(h *host.Host, inv *inventory.Cluster) (files []resource.Download) {
	for _, file := range Upstream(h, inv) {
		files = append(files, staged(file))
	}
	return files
}

// Stage fetches the archive to where nothing uses it, and sees that its containerd runs here and reads the host's configuration.
func Stage(h *host.Host, inv *inventory.Cluster) engine.Action {
	files, tools := StagedFiles(h, inv), []string{"tar"}
	if h.Bundle == nil && slices.ContainsFunc(files, func(file resource.Download) bool { return strings.HasPrefix(file.Source, "https:") }) {
		tools = append(tools, "ca-certificates")
	}
	packages := resource.NewPackages(h, tools...)
	packages.LockTimeout = inv.Globals.PackageLockLimit()
	return engine.Sequence{
		packages,
		resource.NewDownloads(h, "", files...),
		resource.Once(engine.Change{Kind: "wait", Name: "the staged containerd", Quiet: true}, func(ctx context.Context) error {
			output, err := h.Query(ctx, remote.Script("try containerd", tryStaged, stagingDir+"/bin/containerd", configPath))
			if err != nil {
				return fmt.Errorf("containerd %s does not run here with %s: %w", ArchiveVersion(), configPath, err)
			}
			if found := versionIn(output); found != ArchiveVersion() {
				return fmt.Errorf("%s holds containerd %q, not %s", archive(inv).Shown(h.Facts.Arch), found, ArchiveVersion())
			}
			return nil
		}),
	}
}

// Move has the staged containerd take over, with the given sandbox image if there is one. The caller has emptied the node.
// The configuration keeps its format, which both versions read. So all is put back if the new one starts no pod.
// A package stays installed and hidden: its removal would stop the service, and may take the configuration along.
func Move(h *host.Host, inv *inventory.Cluster, sandboxImage string) engine.Action {
	previous := resource.NewPrevious(h, name)
	var place engine.Sequence
	for _, file := range Upstream(h, inv) {
		place = append(place, resource.Promote(h, staged(file), file))
	}
	place = append(place, unitFile(h))
	restart := edit(h, sandboxImage, func(spec *resource.Service, socket string) { spec.Healthy = startsPods(h, socket, spec.Healthy) })
	change := engine.Change{Kind: "runtime", Name: name, Summary: "move to " + string(ArchiveVersion()), Restarts: []string{name}}

	var due bool
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			state, err := Inspect(ctx, h)
			if err != nil {
				return nil, err
			}
			if due = state.Moving || state.Version != ArchiveVersion(); !due {
				return restart.Check(ctx)
			}
			return []engine.Change{change}, nil
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			if !due {
				return restart.Apply(ctx, changes)
			}
			engine.Note(ctx, "moving to containerd %s", ArchiveVersion())
			// The saved files are also what tells the service that it owes a restart.
			if err := previous.Save(ctx, upstreamPaths(h, inv)...); err != nil {
				return err
			}
			if err := place.Apply(ctx, nil); err != nil {
				// The old daemon may not be left with the new shim. The restart that may be owed stays so.
				return errors.Join(err, previous.Restore(ctx))
			}
			return engine.Converge(ctx, restart)
		},
	}
}

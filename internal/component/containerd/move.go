package containerd

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

// stagingDir is in the folder that an upgrade removes at its end.
const stagingDir = layout.Staged + "/containerd"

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

// Stage fetches the archive to an unused folder, and checks that its containerd runs with the host's configuration.
func Stage(h *host.Host, inv *inventory.Cluster) engine.Action {
	files, tools := StagedFiles(h, inv), []string{"tar"}
	overTLS := func(file resource.Download) bool { return strings.HasPrefix(file.Source, "https:") }
	if h.Bundle == nil && slices.ContainsFunc(files, overTLS) {
		tools = append(tools, "ca-certificates")
	}
	packages := resource.NewPackages(h, tools...)
	packages.LockTimeout = inv.Globals.PackageLockLimit()
	return engine.Sequence{
		packages,
		resource.NewDownloads(h, "", files...),
		engine.Wait("the staged containerd", func(ctx context.Context) error {
			output, err := h.Query(ctx, remote.Script("try containerd", tryStaged, stagingDir+"/bin/containerd", configPath))
			if err != nil {
				return fmt.Errorf("containerd %s does not run here with %s: %w", ArchiveVersion(), configPath, err)
			}
			if found := catalog.ContainerdIn(output); found != ArchiveVersion() {
				return fmt.Errorf("%s holds containerd %q, not %s", archive(inv).Shown(h.Facts.Arch), found, ArchiveVersion())
			}
			return nil
		}),
	}
}

// Move has the staged containerd take over, with the sandbox image if one is given. The caller has drained the node.
// The configuration keeps its format, which both versions read. So all is put back if the new one starts no pod.
// A package stays installed and hidden: its removal would stop the service, and may take the configuration along.
func Move(h *host.Host, inv *inventory.Cluster, sandboxImage string) engine.Action {
	previous := resource.NewPrevious(h, name)
	var place engine.Sequence
	for _, file := range Upstream(h, inv) {
		place = append(place, resource.Promote(h, staged(file), file))
	}
	place = append(place, unitFile(h))
	restart := edit(h, sandboxImage, func(spec *resource.Service, socket string) {
		spec.Healthy = startsPods(h, socket, spec.Healthy)
	})
	summary := "move to " + string(ArchiveVersion())
	change := engine.Change{Kind: "runtime", Name: name, Summary: summary, Restarts: []string{name}}

	move := resource.Due(change, func(ctx context.Context) error {
		engine.Note(ctx, "moving to containerd %s", ArchiveVersion())
		// The saved files also tell the service that a restart is pending.
		if err := previous.Save(ctx, upstreamPaths(h, inv)...); err != nil {
			return err
		}
		if err := place.Apply(ctx, nil); err != nil {
			// The old daemon may not be left with the new shim. A restart stays pending.
			return errors.Join(err, previous.Restore(ctx))
		}
		return engine.Converge(ctx, restart)
	})
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		state, err := Inspect(ctx, h)
		if state.Moving || state.Version != ArchiveVersion() {
			return move, err
		}
		return restart, err
	})
}

// UpgradePaths returns the files that Move, if the host moves, and Sandbox may change.
func UpgradePaths(h *host.Host, inv *inventory.Cluster, moves bool) []string {
	paths := []string{h.Program(name).Config}
	if !moves {
		return paths
	}
	for _, file := range Upstream(h, inv) {
		paths = append(paths, resource.StampPath(file.Path))
	}
	return append(paths, upstreamPaths(h, inv)...)
}

// Restart restarts the containerd that is on disk, and waits until it serves the kubelet.
func Restart(ctx context.Context, h *host.Host) error {
	program := h.Program(name)
	text, err := h.ReadFile(ctx, program.Config)
	if err == nil {
		err = resource.RestartUnit(ctx, h, program.Service)
	}
	if err == nil {
		var config table
		_ = toml.Unmarshal([]byte(text), &config) // containerd has just taken it
		err = serviceSpec(h, resource.File{}, socketOf(config), nil).Healthy(ctx)
	}
	return resource.WithJournal(ctx, h, program.Service, err)
}

package resource

import (
	"context"
	_ "embed"

	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
)

//go:embed previous_save.sh
var saveScript string

//go:embed previous_restore.sh
var restoreScript string

// Previous keeps files as they were before a change, until the change has proved healthy.
// While it exists, the change is unfinished: that is how a rerun knows of a pending restart.
type Previous struct {
	host   *host.Host
	folder string
	exists *host.Probe
}

// NewPrevious declares the saved files of one service or component.
func NewPrevious(h *host.Host, name string) *Previous {
	folder := layout.Previous + "/" + name
	return &Previous{h, folder, h.Probe(remote.Script("exists", `[ ! -d "$1" ] || echo yes`, folder))}
}

// Pending reports whether a change was begun and not finished.
func (p *Previous) Pending(ctx context.Context) (bool, error) { return p.exists.Prints(ctx) }

// Save copies the files. One that an interrupted run has saved keeps that older copy.
func (p *Previous) Save(ctx context.Context, paths ...string) error {
	return p.host.Do(ctx, remote.Script("save", saveScript, append([]string{p.folder}, paths...)...))
}

// Path is where the saved copy of a file lies.
func (p *Previous) Path(path string) string { return p.folder + "/files" + path }

// Restore puts the saved files back.
func (p *Previous) Restore(ctx context.Context) error {
	return p.host.Do(ctx, remote.Script("restore", restoreScript, p.folder))
}

// Forget ends the change.
func (p *Previous) Forget(ctx context.Context) error {
	return p.host.Do(ctx, host.RemoveTree(p.folder))
}

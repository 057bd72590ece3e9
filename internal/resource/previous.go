package resource

import (
	"context"

	"installer/internal/host"
	"installer/internal/remote"
)

// Previous keeps files as they were before a change, until the change has proved healthy.
// While it exists, the change is unfinished: that is how a rerun knows of a restart that is still owed.
type Previous struct {
	host   *host.Host
	folder string
	exists *host.Probe
}

// NewPrevious declares the saved files of one service or component.
func NewPrevious(h *host.Host, name string) *Previous {
	folder := remote.StateDir + "/previous/" + name
	return &Previous{h, folder, h.Probe(remote.Script("exists", `[ ! -d "$1" ] || echo yes`, folder))}
}

// Pending reports whether a change was begun and not finished.
func (p *Previous) Pending(ctx context.Context) (bool, error) {
	output, err := p.exists.Read(ctx)
	return output != "", err
}

// Save copies the files. One that an interrupted run has saved keeps that older copy.
func (p *Previous) Save(ctx context.Context, paths ...string) error {
	return p.host.Do(ctx, remote.Script("save", `
folder=$1; shift
install -d -m 700 "$folder"
for path; do
	[ ! -e "$folder/files$path" ] && [ ! -e "$folder/absent$path" ] || continue
	if [ -e "$path" ]; then
		cp -pL "$path" "$folder/copy" && sync "$folder/copy"
		mkdir -p "$folder/files${path%/*}" && mv "$folder/copy" "$folder/files$path"
	else
		install -D /dev/null "$folder/absent$path"
	fi
done`, append([]string{p.folder}, paths...)...))
}

// Path is where the saved copy of a file lies.
func (p *Previous) Path(path string) string { return p.folder + "/files" + path }

// Restore puts the saved files back. They pass under a hidden name, which the kubelet does not take for a manifest.
func (p *Previous) Restore(ctx context.Context) error {
	return p.host.Do(ctx, remote.Script("restore", `
cd "$1"
[ ! -d absent ] || find absent -type f | while IFS= read -r path; do rm -f "${path#absent}"; done
[ ! -d files ] || find files -type f | while IFS= read -r path; do
	target=${path#files}
	cp -p "$path" "${target%/*}/.restored" && sync "${target%/*}/.restored" && mv "${target%/*}/.restored" "$target" || exit
done`, p.folder))
}

// Forget ends the change.
func (p *Previous) Forget(ctx context.Context) error {
	return p.host.Do(ctx, host.RemoveTree(p.folder))
}

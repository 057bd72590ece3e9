// Package resource holds the actions that components are made of: files, services, packages and downloads.
package resource

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

// File is a file's wanted state.
type File struct {
	Path    string
	Content string
	Mode    fs.FileMode // 0644 if zero
	Owner   string      // user or user:group; root if empty
	// Secret keeps the content out of plans.
	Secret bool
}

// Files keeps a named set of files on a host, and removes those that the set once had and no longer has.
type Files struct {
	host   *host.Host
	record string
	files  []File
	probes []*host.Probe // one for each file, and then the record's
}

const describeFile = `[ ! -e "$1" ] || { stat -L -c '%a %U %G %u %g' -- "$1"; exec cat -- "$1"; }`

// NewFiles declares a set. With no name, nothing is recorded and nothing is ever removed.
func NewFiles(h *host.Host, set string, files ...File) *Files {
	f := &Files{host: h, files: files}
	for _, file := range files {
		f.probes = append(f.probes, h.Probe(remote.Script("describe", describeFile, file.Path)))
	}
	if set != "" {
		f.record = remote.StateDir + "/owned/" + set
		f.probes = append(f.probes, h.Probe(host.Cat(f.record)))
	}
	return f
}

// Check compares content, mode and owner.
func (f *Files) Check(ctx context.Context) ([]engine.Change, error) {
	found, err := f.host.ReadAll(ctx, f.probes...)
	if err != nil {
		return nil, err
	}
	return f.changes(found), nil
}

// changes is given the outputs of the probes.
func (f *Files) changes(found []string) []engine.Change {
	var changes []engine.Change
	for i, file := range f.files {
		if change, differs := file.compare(found[i]); differs {
			changes = append(changes, change)
		}
	}
	if f.record == "" || found[len(f.files)] == f.listing() {
		return changes
	}
	for line := range strings.Lines(found[len(f.files)]) {
		if path := strings.TrimSuffix(line, "\n"); f.index(path) < 0 {
			changes = append(changes, engine.Change{Op: engine.Delete, Kind: "file", Name: path, Summary: "remove"})
		}
	}
	return append(changes, engine.Change{Kind: "record", Name: f.record, Quiet: true})
}

// Apply writes and removes the files that differ. The record goes last, so that a rerun still knows what to remove.
func (f *Files) Apply(ctx context.Context, changes []engine.Change) error {
	for _, change := range changes {
		var err error
		switch i := f.index(change.Name); {
		case change.Kind == "record":
			err = f.host.Write(ctx, f.record, 0o644, f.listing())
		case change.Kind != "file":
		case i < 0:
			err = f.host.Do(ctx, remote.Command("rm", "-f", "--", change.Name))
		default:
			file := f.files[i]
			err = f.host.Upload(ctx, remote.File{Path: file.Path, Mode: file.mode(), Owner: file.Owner, Content: strings.NewReader(file.Content)})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Files) index(path string) int {
	return slices.IndexFunc(f.files, func(file File) bool { return file.Path == path })
}

func (f *Files) listing() string {
	var lines []string
	for _, file := range f.files {
		lines = append(lines, file.Path+"\n")
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func (f File) mode() fs.FileMode { return cmp.Or(f.Mode, 0o644) }

func (f File) compare(description string) (engine.Change, bool) {
	change := engine.Change{Op: engine.Modify, Kind: "file", Name: f.Path}
	header, content, exists := strings.Cut(description, "\n")
	var mode fs.FileMode
	var user, group, uid, gid string
	_, _ = fmt.Sscanf(header, "%o %s %s %s %s", &mode, &user, &group, &uid, &gid) // an unreadable header differs from any wanted one
	wantUser, wantGroup, _ := strings.Cut(cmp.Or(f.Owner, "root"), ":")
	switch {
	case !exists:
		change.Op, change.Summary = engine.Add, "create"
	case content != f.Content:
		change.Summary = "update"
	case mode != f.mode():
		change.Summary = fmt.Sprintf("mode %04o becomes %04o", uint32(mode), uint32(f.mode()))
	case !slices.Contains([]string{user, uid}, wantUser) || !slices.Contains([]string{"", group, gid}, wantGroup):
		change.Summary = fmt.Sprintf("owner %s:%s becomes %s", user, group, cmp.Or(f.Owner, "root"))
	default:
		return change, false
	}
	if exists && content != f.Content && !f.Secret { // whole new files would bury the rest of a plan
		change.Before, change.After = content, f.Content
	}
	return change, true
}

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
	"installer/internal/layout"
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
	paths  []string
	probes []*host.Probe // one for each file, and then the record's
}

const describeFile = `[ ! -e "$1" ] || { stat -L -c '%a %U %G %u %g' -- "$1"; exec cat -- "$1"; }`

// NewFiles declares a set. With no name, nothing is recorded and nothing is ever removed.
func NewFiles(h *host.Host, set string, files ...File) *Files {
	f := &Files{host: h, files: files}
	for _, file := range files {
		f.paths = append(f.paths, file.Path)
		f.probes = append(f.probes, h.Probe(remote.Script("describe", describeFile, file.Path)))
	}
	if set != "" {
		f.record = layout.Owned + "/" + set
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
	if f.record == "" {
		return changes
	}
	return append(changes, recordChanges(f.record, found[len(f.files)], "file", f.paths)...)
}

// recordChanges removes what the record of a set lists beyond its paths, and then updates the record.
func recordChanges(record, content, kind string, paths []string) []engine.Change {
	if content == listing(paths) {
		return nil
	}
	gone := slices.DeleteFunc(Lines(content), func(path string) bool { return slices.Contains(paths, path) })
	changes := Changes(engine.Change{Op: engine.Delete, Kind: kind, Summary: "remove"}, gone...)
	return append(changes, engine.Change{Kind: "record", Name: record, Quiet: true})
}

// Apply writes and removes the files that differ. The record goes last, so that a rerun still knows what to remove.
func (f *Files) Apply(ctx context.Context, changes []engine.Change) error {
	for _, change := range changes {
		var err error
		switch i := slices.Index(f.paths, change.Name); {
		case change.Kind == "record":
			err = f.host.Write(ctx, f.record, 0o644, listing(f.paths))
		case change.Kind != "file":
		case i < 0:
			err = f.host.Do(ctx, remote.Command("rm", "-f", "--", change.Name))
		default:
			file := f.files[i]
			content := strings.NewReader(file.Content)
			err = f.host.Upload(ctx, remote.File{Path: file.Path, Mode: file.mode(), Owner: file.Owner, Content: content})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func listing(paths []string) string {
	var lines []string
	for _, path := range paths {
		lines = append(lines, path+"\n")
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func (f File) mode() fs.FileMode { return cmp.Or(f.Mode, 0o644) }

func (f File) compare(description string) (engine.Change, bool) {
	change := engine.Change{Op: engine.Modify, Kind: "file", Name: f.Path}
	header, content, exists := strings.Cut(description, "\n")
	switch change.Summary = AccessChange(header, f.mode(), f.Owner); {
	case !exists:
		change.Op, change.Summary = engine.Add, "create"
	case content != f.Content:
		change.Summary = "update"
	case change.Summary == "":
		return change, false
	}
	if exists && content != f.Content && !f.Secret { // whole new files would bury the rest of a plan
		change.Before, change.After = content, f.Content
	}
	return change, true
}

// AccessChange says how a file's mode or owner must change, or nothing. stat has printed "%a %U %G %u %g" for it.
func AccessChange(stat string, wantMode fs.FileMode, wantOwner string) string {
	var mode fs.FileMode
	var user, group, uid, gid string
	_, _ = fmt.Sscanf(stat, "%o %s %s %s %s", &mode, &user, &group, &uid, &gid) // what is unreadable differs
	wantOwner = cmp.Or(wantOwner, "root")
	switch wantUser, wantGroup, _ := strings.Cut(wantOwner, ":"); {
	case mode != wantMode:
		return fmt.Sprintf("mode %04o becomes %04o", uint32(mode), uint32(wantMode))
	case !slices.Contains([]string{user, uid}, wantUser) || !slices.Contains([]string{"", group, gid}, wantGroup):
		return fmt.Sprintf("owner %s:%s becomes %s", user, group, wantOwner)
	}
	return ""
}

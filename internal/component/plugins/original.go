package plugins

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
)

//go:embed file.sh
var fileScript string

// originalsDir holds the files that plugins have replaced, by the digest of their path.
const originalsDir = layout.State + "/plugin-originals"

func fileAction(action, path string) remote.Cmd {
	return remote.Script("plugin file", fileScript, action, path, originalsDir+"/"+digest([]byte(path)))
}

// keepOriginal saves what is at a path, unless a plugin has put it there.
func (s *Set) keepOriginal(ctx context.Context, h *host.Host, path string) error {
	if s.recorded(func(r *record) bool { return slices.Contains(r.Files, h.Name+":"+path) }) {
		return nil
	}
	if err := h.Do(ctx, fileAction("keep", path)); err != nil {
		return fmt.Errorf("%s: %w", h.Name, err)
	}
	return nil
}

// hostOf splits a record's host:path. The host is nil if it has not answered.
func (s *Set) hostOf(file string) (*host.Host, string) {
	name, path, _ := strings.Cut(file, ":")
	if i := slices.IndexFunc(s.Hosts, func(h *host.Host) bool { return h.Name == name }); i >= 0 {
		return s.Hosts[i], path
	}
	return nil, path
}

// fileRemoval returns what removing a file comes to, which is nothing if it is gone.
func (s *Set) fileRemoval(ctx context.Context, file string) ([]engine.Change, error) {
	change := engine.Change{Op: engine.Modify, Kind: "file", Name: file}
	h, path := s.hostOf(file)
	if h == nil {
		change.Summary = "leave on the host, which is out of reach"
		return []engine.Change{change}, nil
	}
	state, err := h.Query(ctx, fileAction("state", path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.Name, err)
	}
	switch strings.TrimSpace(state) {
	case "replaced":
		change.Summary = "put back the file that was there before"
	case "ours":
		change.Op, change.Summary = engine.Delete, "remove"
	default:
		return nil, nil
	}
	return []engine.Change{change}, nil
}

package resource

import (
	"context"

	"golang.org/x/sync/errgroup"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
)

const parallelDownloads = 3

// With no stamp and no claim, the download never got as far as the path, and what is there is not ours.
const removeDownload = `
list_ours | put_back
rm -f -- "$stamp" "$claims"
remove_tree "$originals"`

type downloads struct {
	host   *host.Host
	record string
	paths  []string
	each   []*download
	owned  *host.Probe
}

// NewDownloads declares files that are fetched in parallel. Those that a named set once had and no longer has
// are removed, with what was unpacked from them, and what they replaced comes back.
func NewDownloads(h *host.Host, set string, specs ...Download) engine.Action {
	s := &downloads{host: h}
	if set != "" {
		s.record = layout.Owned + "/" + set
		s.owned = h.Probe(host.Cat(s.record))
	}
	for _, spec := range specs {
		spec.KeepOriginals = spec.KeepOriginals || set != ""
		s.paths, s.each = append(s.paths, spec.Path), append(s.each, newDownload(h, spec))
	}
	return s
}

func (s *downloads) Check(ctx context.Context) ([]engine.Change, error) {
	var changes []engine.Change
	for _, d := range s.each {
		found, err := d.Check(ctx)
		if err != nil {
			return nil, err
		}
		changes = append(changes, found...)
	}
	if s.owned == nil {
		return changes, nil
	}
	owned, err := s.owned.Read(ctx)
	return append(changes, recordChanges(s.record, owned, "download", s.paths)...), err
}

// Apply removes first, since a new archive may unpack to the same names as one that left.
func (s *downloads) Apply(ctx context.Context, changes []engine.Change) error {
	for _, change := range changes {
		var err error
		switch {
		case change.Summary == "remove":
			script := downloadOriginalsScript + removeDownload
			err = s.host.Do(ctx, host.TreeScript("remove", script, change.Name, StampPath(change.Name)))
		case change.Name == s.record:
			err = s.host.Write(ctx, s.record, 0o644, listing(s.paths))
		}
		if err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(parallelDownloads)
	for _, d := range s.each {
		group.Go(func() error { return engine.Converge(ctx, d) })
	}
	return group.Wait()
}

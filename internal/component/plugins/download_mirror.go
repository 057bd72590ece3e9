package plugins

import (
	"context"
	"fmt"
	"strings"

	"installer/internal/engine"
)

const manifestSite = "https://raw.githubusercontent.com/"

// onMirror returns where registry.thirdparties would have an artifact, or nothing.
// It takes a digest, as only that shows a copy to be the same file.
func (d downloader) onMirror(a Artifact) string {
	file, isManifest := strings.CutPrefix(a.URL, manifestSite)
	switch {
	case d.mirror == "" || a.SHA256 == "":
	case a.Chart != "" && a.Version != "":
		return fmt.Sprintf("%s/charts/%s-%s.tgz", d.mirror, a.Chart, a.Version)
	case isManifest && !strings.Contains(file, "?"):
		return d.mirror + "/" + file
	}
	return ""
}

// verified tries the mirror and then the source, since a mirror may hold only binaries.
func (d downloader) verified(ctx context.Context, a Artifact) ([]byte, error) {
	mirrored := d.onMirror(a)
	if mirrored == "" {
		return d.fromSource(ctx, a)
	}
	data, miss := d.fromSource(ctx, Artifact{URL: mirrored, SHA256: a.SHA256})
	if miss == nil {
		return data, nil
	}
	engine.Notice(ctx, "%s: %v; trying %s", public(mirrored), miss, a)
	data, err := d.fromSource(ctx, a)
	if err != nil {
		return nil, fmt.Errorf("%w\nThe file server of the registry section should have it at %s: %w",
			err, public(mirrored), miss)
	}
	return data, nil
}

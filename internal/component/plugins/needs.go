package plugins

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"installer/internal/inventory"
)

// Artifacts lists what the enabled plugins download. It does no I/O.
func Artifacts(inv *inventory.Cluster) []Artifact {
	var artifacts []Artifact
	for _, p := range New(inv, Cluster{}).plugins {
		for _, s := range p.steps {
			if source, has := s.(interface{ artifact() (Artifact, bool) }); has {
				if artifact, remote := source.artifact(); remote && !slices.Contains(artifacts, artifact) {
					artifacts = append(artifacts, artifact)
				}
			}
		}
	}
	return artifacts
}

// Image is an image that a plugin runs.
type Image struct {
	// Upstream is its name in the manifest or chart, and Local the one that the cluster pulls. Either may end in a digest.
	Upstream, Local string
}

// Images renders the enabled plugins with no cluster. It cannot see the images of commands, or those that an operator chooses.
func Images(ctx context.Context, inv *inventory.Cluster, fetch Fetch) ([]Image, error) {
	var images []Image
	for _, p := range New(inv, Cluster{Fetch: fetch}).plugins {
		err := p.load(ctx)
		for _, s := range p.steps {
			if chart, isChart := s.(*chartStep); isChart && err == nil {
				err = chart.release.Template(ctx, inv.Version.String())
			}
		}
		if err != nil {
			return nil, fmt.Errorf("plugins.%s: %w", p.Name, err)
		}
		for _, upstream := range slices.Sorted(maps.Keys(p.images)) {
			if image := (Image{upstream, p.images[upstream]}); !slices.Contains(images, image) {
				images = append(images, image)
			}
		}
	}
	return images, nil
}

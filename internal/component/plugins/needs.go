package plugins

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/overlay"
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

// Images renders the enabled plugins with no cluster. It misses the images that commands and operators choose.
func Images(ctx context.Context, inv *inventory.Cluster, fetch Fetch) ([]Image, error) {
	var images []Image
	for _, p := range New(inv, Cluster{Fetch: fetch}).plugins {
		if err := p.findImages(ctx); err != nil {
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

func (p *plugin) findImages(ctx context.Context) error {
	err := p.load(ctx)
	for _, s := range p.steps {
		if chart, isChart := s.(*chartStep); isChart && err == nil {
			err = chart.release.Template(ctx, p.set.inv.Version.String())
		}
	}
	return err
}

// NetworkNeeds is what the pod network asks of the hosts that are about to start it.
type NetworkNeeds struct {
	inventory.Plugin
	Hosts []*host.Host
	// Images are under the names that the cluster pulls.
	Images []string
}

// NetworkNeeds has every node for a pod network that is new or gets another version, and otherwise those that are
// yet to join. It follows Prepare.
func (s *Set) NetworkNeeds(ctx context.Context) (needs NetworkNeeds, err error) {
	i := slices.IndexFunc(s.plugins, func(p *plugin) bool { return p.Network })
	if i < 0 {
		return needs, nil
	}
	p := s.plugins[i]
	needs.Plugin = p.Plugin
	for _, h := range s.Hosts {
		if h.InKubernetes() && (p.record().Version != p.Version || !h.Facts.State.Member()) {
			needs.Hosts = append(needs.Hosts, h)
		}
	}
	switch {
	case len(needs.Hosts) == 0:
	case p.loaded:
		trial := newPlugin(s, p.Plugin)
		_ = trial.findImages(ctx) // a chart may render only with a cluster, and the plugin's own check judges that
		needs.Images = slices.Sorted(maps.Values(trial.images))
	default:
		needs.Images, err = p.agentImages(ctx)
	}
	return needs, err
}

// agentImages reads the cluster's DaemonSets, so that a plugin that stays as it is needs no source.
func (p *plugin) agentImages(ctx context.Context) (images []string, err error) {
	if err := p.set.connect(ctx); err != nil {
		return nil, err
	}
	for _, target := range p.record().Objects {
		if target.Kind != "DaemonSet" {
			continue
		}
		daemons, err := p.set.api.At(target.Ref).Get(ctx)
		if err != nil {
			return nil, err
		}
		for _, container := range containers(podSpec(daemons)) {
			images = append(images, overlay.Get[string](container, "image"))
		}
	}
	return images, nil
}

package airgap

import (
	"context"
	"io"

	"installer/internal/component/plugins"
	"installer/internal/inventory"
)

// addonImages returns the add-ons' images under the names that the cluster pulls.
func addonImages(ctx context.Context, inv *inventory.Cluster, fetch plugins.Fetch) ([]string, error) {
	images, err := plugins.Images(ctx, inv, fetch)
	var names []string
	for _, image := range images {
		names = append(names, image.Local)
	}
	return names, err
}

// addAddons stores the add-ons' manifests and charts, and returns their images.
func (b *bundling) addAddons(ctx context.Context, inv *inventory.Cluster) ([]string, error) {
	return addonImages(ctx, inv, func(ctx context.Context, artifact plugins.Artifact) ([]byte, error) {
		content, err := b.addons(ctx, artifact)
		if err == nil {
			_, err = b.AddFile(artifact.Key(), func(out io.Writer) error {
				_, err := out.Write(content)
				return err
			})
		}
		return content, err
	})
}

// addAddons lists the add-ons' manifests and charts, and returns their images if they can be had.
func (l *Listing) addAddons(ctx context.Context, inv *inventory.Cluster, fetch plugins.Fetch) []string {
	for _, artifact := range plugins.Artifacts(inv) {
		kind := "manifest"
		if artifact.IsChart {
			kind = "chart"
		}
		l.Items = withItem(l.Items, kind, artifact.String())
	}
	images, err := addonImages(ctx, inv, fetch)
	if err != nil {
		l.caveat(ctx, "the add-ons' images for %s are not listed: %v", inv.Version, err)
	}
	return images
}

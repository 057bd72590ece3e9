package containerd

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"installer/internal/host"
	"installer/internal/inventory"
)

// PauseImage returns a pause image that the host already has, the inventory's if it can, or nothing.
func PauseImage(ctx context.Context, h *host.Host, inv *inventory.Cluster) (string, error) {
	present, err := presentImages(ctx, h)
	if image := SandboxImage(inv); image != "" && present[FullName(image)] {
		return image, nil
	}
	for _, image := range slices.Backward(slices.Sorted(maps.Keys(present))) {
		if strings.HasPrefix(path.Base(image), "pause:") {
			return image, nil
		}
	}
	return "", err
}

package controlplane

import (
	"context"
	"time"

	"installer/internal/host"
)

// KubeletChange replaces a kubelet while it and its static Pods are stopped, so that they restart once for both.
// The kubelet on disk is never newer than the manifests, wherever a run is killed.
type KubeletChange struct {
	// Prepare comes before the manifests, so that the new ones never run if it fails. Do comes after them.
	Prepare, Do, Undo func(context.Context) error
}

// restart leaves the kubelet running if there is no change to it.
func (k *KubeletChange) restart(
	ctx context.Context, h *host.Host, components []string, manifests map[string]Manifest, timeout time.Duration,
) error {
	if k == nil {
		return restart(ctx, h, components, manifests, timeout)
	}
	return Paused(h, timeout)(ctx, func(ctx context.Context) error {
		if err := k.Prepare(ctx); err != nil {
			return err
		}
		if err := placeAll(ctx, h, components, manifests); err != nil {
			return err
		}
		return k.Do(ctx)
	})
}

func (k *KubeletChange) restartAsBefore(
	ctx context.Context, h *host.Host, components []string, manifests map[string]Manifest, timeout time.Duration,
) error {
	if k == nil {
		return restart(ctx, h, components, manifests, timeout)
	}
	return Paused(h, timeout)(ctx, func(ctx context.Context) error {
		if err := k.Undo(ctx); err != nil {
			return err
		}
		return placeAll(ctx, h, components, manifests)
	})
}

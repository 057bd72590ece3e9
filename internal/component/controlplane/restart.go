package controlplane

import (
	"context"
	"slices"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

// Restart restarts components with the manifests that they have, and waits until they are healthy.
func Restart(ctx context.Context, h *host.Host, components []string, timeout time.Duration) error {
	return restart(ctx, h, components, nil, timeout)
}

// restart lets the API server finish its requests and send its clients away before its etcd goes.
// A manifest is only ever replaced, never absent, so a kill at any point leaves a node that starts.
func restart(
	ctx context.Context, h *host.Host, components []string, manifests map[string]Manifest, timeout time.Duration,
) error {
	before, err := containers(ctx, h)
	if err != nil {
		return err
	}
	replaced := map[string]container{}
	for _, component := range components {
		replaced[component] = before[component]
	}
	for _, group := range [][]string{{APIServer, ControllerManager, Scheduler}, {Etcd}} {
		group = slices.DeleteFunc(group, func(name string) bool { return !slices.Contains(components, name) })
		if err := swap(ctx, h, group, manifests, before); err != nil {
			return err
		}
	}
	return newWatch(h, replaced).await(ctx, timeout)
}

// swap places the components' manifests, where it has one, and stops their containers.
func swap(
	ctx context.Context, h *host.Host, components []string, manifests map[string]Manifest, before map[string]container,
) error {
	if err := placeAll(ctx, h, components, manifests); err != nil {
		return err
	}
	var ids []string
	for _, component := range components {
		engine.Note(ctx, "restarting %s", component)
		if before[component].running() {
			ids = append(ids, before[component].ID)
		}
	}
	if ids == nil {
		return nil
	}
	return stop(ctx, h, ids...)
}

func placeAll(ctx context.Context, h *host.Host, components []string, manifests map[string]Manifest) error {
	for _, component := range components {
		if manifests[component] != "" {
			if err := place(ctx, h, component, manifests[component]); err != nil {
				return err
			}
		}
	}
	return nil
}

// place writes through a hidden name: the kubelet would take any other file in the folder for a second Pod.
func place(ctx context.Context, h *host.Host, component string, manifest Manifest) error {
	const script = `umask 077; new=${1%/*}/.new; cat >"$new"; sync "$new"; mv "$new" "$1"`
	cmd := remote.Script("place", script, manifestPath(component))
	cmd.Stdin = []byte(manifest)
	return h.Do(ctx, cmd)
}

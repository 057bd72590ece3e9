package phase

import (
	"context"
	"fmt"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/policy"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

type manifests = map[string]controlplane.Manifest

// staticPods keeps a member's manifests. It leaves those of a rootless control plane alone: a dry run of kubeadm
// omits their users, so ours would run as root.
func staticPods(g *Graph, h *host.Host, files func(context.Context) ([]resource.File, error)) engine.Action {
	if g.Config.Rootless() {
		return engine.Funcs{OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			engine.Warn(ctx, "with the gate RootlessControlPlane, the static Pods are neither checked nor changed")
			return nil, nil
		}}
	}
	timeout := kubeadmconfig.HealthTimeout(g.Inventory)
	return controlplane.Pods(h, controlplane.Rollout{
		Source: func(context.Context) (controlplane.Source, error) { return g.ManifestSource(h), nil },
		Files:  files,
		Guard:  func(components []string) resource.Guard { return g.rollout.OutOfService(h, components) },
		Verify: func(ctx context.Context) error { return cluster.ReachesKubelet(ctx, h) },
		Leads: func(ctx context.Context, components []string) error {
			return g.WithAPI(ctx, func(c *kube.Client) error { return c.AwaitLeases(ctx, timeout, components...) })
		},
		Admit: func(ctx context.Context, live, wanted manifests) ([]string, error) {
			return admitManifests(ctx, g.Snapshot, h, live, wanted)
		},
		ProvenAfter: controlplane.ProvenAfter,
		Timeout:     timeout,
	})
}

// admitManifests gives flags and patches the guards of the fields that they override. It returns the losses.
func admitManifests(
	ctx context.Context, seen *observe.Snapshot, h *host.Host, live, wanted manifests,
) ([]string, error) {
	known := []manifests{live}
	if len(controlplane.FixedChanges(wanted, live)) > 0 {
		sound, err := soundManifests(ctx, seen, h)
		if err != nil {
			return nil, err
		}
		for _, other := range sound {
			if !seen.CutOff { // etcd's data is where it runs now, and any other folder is stale or empty
				other[controlplane.Etcd] = live[controlplane.Etcd]
			}
			known = append(known, other)
		}
	}
	if refusals := controlplane.FixedChanges(wanted, known...); len(refusals) > 0 {
		return nil, diag.Refuse("%s", strings.Join(refusals, "\n"))
	}
	return admitKeyFile(live[controlplane.APIServer], wanted[controlplane.APIServer])
}

// soundManifests returns what a node may go back to, since its live manifests may be what is wrong: those of the
// other control planes while the API works, and otherwise those last applied, with and without the node's patches.
func soundManifests(ctx context.Context, seen *observe.Snapshot, h *host.Host) (sound []manifests, err error) {
	if seen.Live != nil {
		for _, other := range seen.ControlPlanes() {
			if other != h && cluster.ReachesKubelet(ctx, other) == nil {
				running, err := controlplane.Live(ctx, other)
				if err != nil {
					return nil, err
				}
				sound = append(sound, running)
			}
		}
		return sound, nil
	}
	for _, keepPatches := range []bool{true, false} {
		source := controlplane.Source{Kubeadm: h.Path(layout.Kubeadm), Config: seen.Applied, KeepPatches: keepPatches}
		applied, err := controlplane.Render(ctx, h, source)
		if err != nil {
			return nil, err
		}
		sound = append(sound, applied)
	}
	return sound, nil
}

// admitKeyFile guards the flag without which encrypted Secrets cannot be read.
func admitKeyFile(live, wanted controlplane.Manifest) (losses []string, err error) {
	const flag = policy.EncryptionFlag
	switch before, after := live.Flag(flag), wanted.Flag(flag); {
	case before == policy.EncryptionPath && after != before:
		return nil, diag.Refuse("--%s cannot leave %s, which has the only key to the Secrets", flag, before)
	case before != "" && after == "":
		return []string{fmt.Sprintf("without --%s=%s, Secrets are stored unencrypted again, "+
			"and those that are encrypted cannot be read", flag, before)}, nil
	}
	return nil, nil
}

package procedures

import (
	"context"
	"fmt"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubeadm"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/policy"
)

type manifests = map[string]controlplane.Manifest

// admitManifests gives flags and patches the guards of the fields that they override.
func (p *convergence) admitManifests(h *host.Host) func(ctx context.Context, live, wanted manifests) ([]string, error) {
	return func(ctx context.Context, live, wanted manifests) ([]string, error) {
		known := []manifests{live}
		if len(controlplane.FixedChanges(wanted, live)) > 0 {
			sound, err := p.soundManifests(ctx, h)
			if err != nil {
				return nil, err
			}
			for _, other := range sound {
				if !p.cutOff { // etcd's data is where it runs now, and any other folder is stale or empty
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
}

// soundManifests returns what a node may go back to, since its live manifests may be what is wrong: those of the
// other control planes while the API works, and otherwise those last applied, with and without the node's patches.
func (p *convergence) soundManifests(ctx context.Context, h *host.Host) ([]manifests, error) {
	var sound []manifests
	if p.live != nil {
		for _, other := range p.ControlPlanes() {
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
		source := controlplane.Source{Kubeadm: kubeadm.Program, Config: p.applied, KeepPatches: keepPatches}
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
	switch before, after := live.Flag(policy.EncryptionFlag), wanted.Flag(policy.EncryptionFlag); {
	case before == policy.EncryptionPath && after != before:
		return nil, diag.Refuse("--%s cannot leave %s, which has the only key to the Secrets", policy.EncryptionFlag, before)
	case before != "" && after == "":
		return []string{fmt.Sprintf("without --%s=%s, Secrets are stored unencrypted again, and those that are encrypted cannot be read",
			policy.EncryptionFlag, before)}, nil
	}
	return nil, nil
}

package procedures

import (
	"context"
	"fmt"
	"strings"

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
			// The live manifests may be what is wrong. Going back to what was last applied is a repair. With the API
			// down, a patch may be the cause too.
			for _, keepPatches := range []bool{true, p.live != nil} {
				source := controlplane.Source{Kubeadm: kubeadm.Program, Config: p.applied, KeepPatches: keepPatches}
				applied, err := controlplane.Render(ctx, h, source)
				if err != nil {
					return nil, err
				}
				known = append(known, applied)
			}
		}
		if refusals := controlplane.FixedChanges(wanted, known...); len(refusals) > 0 {
			return nil, diag.Refuse("%s", strings.Join(refusals, "\n"))
		}
		return admitKeyFile(live[controlplane.APIServer], wanted[controlplane.APIServer])
	}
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

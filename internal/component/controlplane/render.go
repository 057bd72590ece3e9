package controlplane

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/remote"
)

//go:embed render.sh
var renderScript string

// kubeadmInvalid is the highest exit code by which kubeadm objects to its input. A program that is missing gives more.
const kubeadmInvalid = 3

// Source is what a node's manifests are made from.
type Source struct {
	// Kubeadm is the path of the kubeadm that renders them.
	Kubeadm string
	Config  kubeadmconfig.Cluster
	// Patches replace ours on the host, unless KeepPatches is set.
	Patches     []kubeadmconfig.Patch
	KeepPatches bool
	// Found are patches that a takeover is about to leave on the host as the operator's own.
	Found []kubeadmconfig.Patch
}

// AsStored is a configuration with the host's own kubeadm, and the patches that it has now.
func AsStored(h *host.Host, config kubeadmconfig.Cluster) Source {
	return Source{Kubeadm: h.Path(layout.Kubeadm), Config: config, KeepPatches: true}
}

// Render returns the manifests that kubeadm would write on the host. It changes nothing there.
func Render(ctx context.Context, h *host.Host, source Source) (map[string]Manifest, error) {
	args := []string{source.Kubeadm, layout.Patches, "replace"}
	if source.KeepPatches {
		args[2] = "keep"
	}
	for _, patch := range slices.Concat(source.Found, source.Patches) {
		args = append(args, patch.Name, patch.Content)
	}
	cmd := remote.Script("render", renderScript, args...)
	cmd.Name, cmd.Stdin = "kubeadm init phase control-plane --dry-run", []byte(kubeadmconfig.Phase(source.Config, h.Node))
	output, err := h.Query(ctx, cmd)
	if exit, ended := errors.AsType[*remote.ExitError](err); ended && exit.Code <= kubeadmInvalid {
		return nil, diag.Refuse("%w", err)
	} else if err != nil {
		return nil, err
	}
	manifests := splitManifests(output)
	for _, component := range Names() {
		if manifests[component].Image() == "" && (component != Etcd || !source.Config.ExternalEtcd()) {
			return nil, fmt.Errorf("kubeadm rendered no manifest for %s", component)
		}
	}
	return manifests, nil
}

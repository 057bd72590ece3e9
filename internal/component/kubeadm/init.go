package kubeadm

import (
	"context"
	_ "embed"
	"slices"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/remote"
)

//go:embed resume.sh
var resumeScript string

// kubeadm init runs in two halves with our own health wait between them. That wait covers all components
// at every version, and ends as soon as one keeps crashing.

// StartInit writes the first control plane's certificates and manifests, and starts its kubelet.
func StartInit(ctx context.Context, h *host.Host, inv *inventory.Cluster) error {
	if _, err := h.Query(ctx, remote.AwaitJob(job)); err != nil {
		return err
	}
	config := kubeadmconfig.Init(inv, kubeadmconfig.FromInventory(inv), h.Node)
	if err := h.Write(ctx, configPath, 0o600, config); err != nil {
		return err
	}
	engine.Note(ctx, "kubeadm init")
	begin := remote.Script("resume init", resumeScript)
	if h.Facts.State.Joining == "" {
		skip := skipping(inv, catalog.Init, without("preflight")...)
		begin = remote.Command(append([]string{h.Path(layout.Kubeadm), "init", "--config", configPath}, skip...)...)
		begin.Name = "kubeadm init phase preflight"
	}
	if err := h.Do(ctx, begin); err != nil {
		return err
	}
	if err := h.Write(ctx, joiningPath, 0o644, "init\n"); err != nil {
		return err
	}
	return initPhases(ctx, h, inv, "certs", "kubeconfig", "etcd", "control-plane", "kubelet-start")
}

// CompleteInit stores the cluster's configuration and installs the add-ons, once the API answers.
func CompleteInit(ctx context.Context, h *host.Host, inv *inventory.Cluster) error {
	engine.Note(ctx, "kubeadm init: configuration and add-ons")
	return initPhases(ctx, h, inv, "upload-config", "mark-control-plane", "bootstrap-token", "kubelet-finalize", "addon")
}

func initPhases(ctx context.Context, h *host.Host, inv *inventory.Cluster, phases ...string) error {
	args := []string{"init", "--config", configPath, "--skip-token-print"}
	args = append(args, skipping(inv, catalog.Init, without(phases...)...)...)
	return run(ctx, h, h.Path(layout.Kubeadm), catalog.Init, args...)
}

// without returns init's phases other than these.
func without(phases ...string) []string {
	others := []string{
		"preflight", "certs", "kubeconfig", "etcd", "control-plane", "kubelet-start", "wait-control-plane", "upload-config",
		"upload-certs", "mark-control-plane", "bootstrap-token", "kubelet-finalize", "addon", "show-join-command",
	}
	return slices.DeleteFunc(others, func(phase string) bool { return slices.Contains(phases, phase) })
}

package kubeadm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/remote"
)

// UpgradeApply runs kubeadm upgrade apply for target's version.
func UpgradeApply(ctx context.Context, h *host.Host, target *inventory.Cluster) error {
	args := []string{"upgrade", "apply", target.Version.String(), "--yes"}
	if target.Version.PreRelease != "" {
		args = append(args, "--allow-experimental-upgrades")
	}
	args = append(args, skipping(target, catalog.UpgradeApply, "control-plane")...) // this node is in the balancers now
	return upgrade(ctx, h, h.Path(layout.Kubeadm), target, catalog.UpgradeApply, args)
}

// UpgradeNode has the given kubeadm write a node's kubelet files. It leaves the static Pods to us and the add-ons to
// UpgradeApply, so on a control plane it may come before both.
func UpgradeNode(ctx context.Context, h *host.Host, program string, target *inventory.Cluster) error {
	skipped := []string{"control-plane", "addon"}
	// A control plane's preflight would pull images for the stored version, which may still be the old one.
	if h.Is(inventory.ControlPlane) {
		skipped = append(skipped, "preflight")
		if catalog.Of(target.Version.Minor).UpgradeVerifiesSystem {
			preflight := withConfig(kubeadmconfig.NoPulls, program, "upgrade", "node", "phase", "preflight",
				"--ignore-preflight-errors", ignoredChecks(h, target))
			if _, err := h.Query(ctx, preflight); err != nil {
				return err
			}
		}
	}
	args := append([]string{"upgrade", "node"}, skipping(target, catalog.UpgradeNode, skipped...)...)
	return upgrade(ctx, h, program, target, catalog.UpgradeNode, args)
}

// The static Pods are the ones that kubeadm would write and the certificates are new, so it is told to leave etcd and
// the certificates alone, and finds nothing to restart.
func upgrade(
	ctx context.Context, h *host.Host, program string, target *inventory.Cluster, command catalog.Command, args []string,
) error {
	engine.Note(ctx, "kubeadm %s", command)
	if err := h.Do(ctx, remote.Command("mkdir", "-p", layout.Patches)); err != nil {
		return err
	}
	return run(ctx, h, program, command, append(args,
		"--etcd-upgrade=false", "--certificate-renewal=false", "--patches", layout.Patches,
		"--ignore-preflight-errors", ignoredChecks(h, target))...)
}

func ignoredChecks(h *host.Host, target *inventory.Cluster) string {
	ignored := kubeadmconfig.IgnoredChecks(target, h.Node)
	if !slices.Contains(ignored, "all") {
		// Its test Job cannot start where every node is tainted, and it is too late for that to stop anything.
		ignored = append(ignored, "CreateJob")
		if kubeadmconfig.SkipsAddon(target, "coredns") {
			ignored = append(ignored, "CoreDNSMigration", "CoreDNSUnsupportedPlugins")
		}
	}
	return strings.Join(ignored, ",")
}

// RequireKnownFields fails if the given kubeadm would drop part of the configuration, of which it only warns.
// `config validate` would also judge values and this host, which an upgrade does not.
func RequireKnownFields(ctx context.Context, h *host.Host, program string, cluster kubeadmconfig.Cluster) error {
	cmd := remote.Script("decode", `"$1" config images list --config /dev/stdin 2>&1`, program)
	cmd.Stdin = []byte(cluster.Text())
	output, err := h.Query(ctx, cmd)
	if _, rest, found := strings.Cut(output, "strict decoding error: "); found {
		fields, _, _ := strings.Cut(rest, "\n")
		return fmt.Errorf("kubeadm %s would ignore part of the cluster's configuration: %s; "+
			"correct it with `kubectl -n kube-system edit configmap kubeadm-config`, "+
			"and in services.kubeadm if it is there", cluster.Get("kubernetesVersion"), fields)
	}
	return err
}

// RenewCertificates renews all that a control plane's CAs have signed, with the given kubeadm. It needs no API.
func RenewCertificates(ctx context.Context, h *host.Host, program string, cluster kubeadmconfig.Cluster) error {
	return RenewCertificate(ctx, h, program, cluster, "all")
}

// RenewCertificate renews the one that kubeadm knows by a name.
func RenewCertificate(
	ctx context.Context, h *host.Host, program string, cluster kubeadmconfig.Cluster, name string,
) error {
	return h.Do(ctx, withConfig(kubeadmconfig.Phase(cluster, h.Node), program, "certs", "renew", name))
}

// Package kubeadm runs kubeadm's commands on a host, in such a way that a rerun continues them.
package kubeadm

import (
	"context"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/remote"
)

const (
	// job is shared by all commands, so that no two ever run at once on a host.
	job = "kubeadm"
	// joiningPath exists from the first change of init or join to the last.
	joiningPath = layout.State + "/joining"
	configPath  = layout.Kubernetes + "/installer-kubeadm.yaml"
)

func run(ctx context.Context, h *host.Host, program string, command catalog.Command, args ...string) error {
	cmd := remote.Command(append([]string{program}, args...)...)
	cmd.Name, cmd.Job = "kubeadm "+string(command), job
	return h.Do(ctx, cmd)
}

// withConfig returns a command of kubeadm's that reads its configuration from the input.
func withConfig(config string, args ...string) remote.Cmd {
	cmd := remote.Command(append(args, "--config", "/dev/stdin")...)
	cmd.Stdin = []byte(config)
	return cmd
}

// skipping returns the flag that skips the user's phases and ours, as far as the command has them at this version.
func skipping(inv *inventory.Cluster, command catalog.Command, ours ...string) []string {
	phases := kubeadmconfig.SkippedPhases(inv, command, ours...)
	if len(phases) == 0 {
		return nil
	}
	return []string{"--skip-phases=" + strings.Join(phases, ",")}
}

// Finish records that the host has become a member, and removes what only joining needed.
func Finish(ctx context.Context, h *host.Host) error {
	return h.Do(ctx, remote.Script("finish", `sync; rm -f "$@"; sync "${3%/*}"`,
		configPath, kubeadmconfig.DiscoveryPath, joiningPath))
}

// Images asks a kubeadm which images a node needs: tags move within a minor, so the catalog cannot know.
func Images(
	ctx context.Context, h *host.Host, program string, inv *inventory.Cluster, cluster kubeadmconfig.Cluster,
) ([]string, error) {
	output, err := h.Query(ctx, withConfig(cluster.Text(), program, "config", "images", "list"))
	if err != nil {
		return nil, err
	}
	return Needed(strings.Fields(output), h, inv), nil
}

// Needed returns those of kubeadm's images that a node runs.
func Needed(images []string, h *host.Host, inv *inventory.Cluster) []string {
	return slices.DeleteFunc(slices.Clone(images), func(image string) bool {
		switch name := ImageName(image); name {
		case "pause":
			return false
		case "kube-proxy", "coredns":
			return kubeadmconfig.SkipsAddon(inv, name)
		default:
			return !h.Is(inventory.ControlPlane)
		}
	})
}

// ImageName returns an image's name without its repository and tag.
func ImageName(image string) string {
	name, _, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return name
}

// InstallAddon has kubeadm write the objects of coredns or kube-proxy.
func InstallAddon(
	ctx context.Context, h *host.Host, inv *inventory.Cluster, cluster kubeadmconfig.Cluster, addon string,
) error {
	config := kubeadmconfig.Init(inv, cluster, h.Node)
	return h.Do(ctx, withConfig(config, h.Path(layout.Kubeadm), "init", "phase", "addon", addon))
}

package phase

import (
	"context"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubeadm"
	"installer/internal/component/kubelet"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

// upgradeRuntime is what a hop does to a drained node's containerd. The pause image follows only where we choose it.
func upgradeRuntime(seen *observe.Upgrade, h *host.Host, hop observe.Hop) engine.Action {
	var image string
	if h.Facts.State.Cluster != "" {
		image = containerd.SandboxImage(h.Sees(seen.Live.KeepLiveValues(hop.Cluster)))
	}
	if seen.MovesRuntime(h, hop) {
		return containerd.Move(h, hop.Cluster, image)
	}
	return containerd.Sandbox(h, image, nil)
}

// kubeletDue also holds for a new kubelet that started, after an interruption, before containerd had been changed.
func kubeletDue(
	ctx context.Context, c *cluster.Cluster, h *host.Host, hop observe.Hop, runtime engine.Action,
) (bool, error) {
	node, err := c.Node(ctx, h.Name)
	if err != nil {
		return false, err
	}
	if version, _ := cluster.KubeletVersion(node); version != hop.Version {
		return !observe.Reached(node, hop), nil
	}
	changes, err := runtime.Check(ctx)
	return len(changes) > 0, err
}

func upgradeKubelet(
	ctx context.Context, c *cluster.Cluster, h *host.Host, hop observe.Hop, runtime engine.Action,
) error {
	if err := upgradeNode(ctx, c, h, hop); err != nil {
		return err
	}
	if err := restartKubelet(ctx, h, hop, runtime); err != nil {
		return err
	}
	err := c.AwaitNode(ctx, h, "the new kubelet to be Ready", func(node *corev1.Node) bool {
		return observe.Reached(node, hop) && kube.Ready(node)
	})
	if err == nil {
		err = c.AwaitKubelet(ctx, h)
	}
	if err != nil || !h.Is(inventory.ControlPlane) {
		return withJournal(ctx, h, err)
	}
	return checkKubeletServer(ctx, h, hop)
}

// upgradeNode puts the kubelet in place last, since a rerun takes a new kubelet for a finished node.
func upgradeNode(ctx context.Context, c *cluster.Cluster, h *host.Host, hop observe.Hop) error {
	var group errgroup.Group
	group.Go(func() error {
		err := kubeadm.UpgradeNode(ctx, h, stagedKubeadm(hop), hop.Cluster)
		if h.Is(inventory.ControlPlane) {
			return keepingAddons(ctx, c, err)
		}
		return err
	})
	group.Go(func() error { return promote(ctx, h, hop, layout.Kubeadm, layout.Kubectl) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := kubelet.DropRetiredFlag(ctx, h, hop.Version.Minor); err != nil {
		return err
	}
	return promote(ctx, h, hop, layout.Kubelet)
}

func restartKubelet(ctx context.Context, h *host.Host, hop observe.Hop, runtime engine.Action) error {
	change := func(ctx context.Context) error { return engine.Converge(ctx, runtime) }
	if h.Is(inventory.ControlPlane) {
		return controlplane.Paused(h, kubeadmconfig.HealthTimeout(hop.Cluster))(ctx, change)
	}
	if err := change(ctx); err != nil {
		return err
	}
	return kubelet.Restart(ctx, h)
}

// checkKubeletServer looks at which API server a control plane's kubelet talks to.
func checkKubeletServer(ctx context.Context, h *host.Host, hop observe.Hop) error {
	running, err := kubelet.Inspect(ctx, h)
	local := "https://" + kubeadmconfig.LocalAPI(h.Node)
	isLocal := running.Server == local || kubelet.OnLoopback(running.Server)
	if err == nil && catalog.KubeletIsLocal(hop.Version.Minor, hop.Config.Gates()) && !isLocal {
		engine.Warn(ctx, "kubelet.conf names %s, and kubeadm did not change that to %s", running.Server, local)
	}
	return err
}

// upgradeUndo puts back all that a hop replaces on a node, but for a control plane's static Pods.
func upgradeUndo(seen *observe.Upgrade, hop observe.Hop) *rollout.Undo {
	paths := func(h *host.Host) []string {
		paths := append(kubelet.UpgradePaths(), containerd.UpgradePaths(h, hop.Cluster, seen.MovesRuntime(h, hop))...)
		for _, program := range layout.Programs() {
			paths = append(paths, h.Path(program), resource.StampPath(h.Path(program)))
		}
		return paths
	}
	return &rollout.Undo{Paths: paths, Runtime: true, Outdates: []string{operation.RuntimeTurn, operation.KubeletTurn}}
}

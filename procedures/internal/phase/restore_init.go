package phase

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/component/etcd"
	"installer/internal/component/kubeadm"
	"installer/internal/component/settings"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/overlay"
	"installer/procedures/internal/observe"
)

// InitFromBackup starts a cluster of one node from the snapshot, once every control plane has stopped.
func InitFromBackup(g *Graph, seen *observe.Restore, stopped *Hosts) *engine.Step {
	h := g.InitNode
	start := becomeMember(h, "start the cluster from the backup, at "+g.Inventory.Version.String(), engine.Add,
		func(ctx context.Context) error { return initFromBackup(ctx, g, seen, h) })
	step := g.Add("restore", h.Name, kubeadm.WithHooks(h, g.Inventory, kubeadm.OnInit, start))
	for _, node := range g.Nodes() {
		if node.Is(inventory.ControlPlane) {
			step.Needs = append(step.Needs, stopped.Prepared[node])
		} else {
			step.Following(stopped.Prepared[node])
		}
	}
	if seen.StaleVersion {
		g.Add("cluster.yaml", "", writeVersion(g.Inventory, seen.Backup.Version), step)
	}
	return step
}

func initFromBackup(ctx context.Context, g *Graph, seen *observe.Restore, h *host.Host) error {
	inv := *g.Inventory
	if len(seen.Kubelet) > 0 {
		inv.Services.Kubelet = seen.Kubelet
	}
	if err := etcd.PlaceStaged(ctx, h, etcdDataDir(g.Config)); err != nil {
		return err
	}
	if err := kubeadm.StartRestored(ctx, h, &inv, g.Config); err != nil {
		return err
	}
	if err := awaitFirstAPI(ctx, g, h); err != nil {
		return err
	}
	if err := etcd.ClearNoSpace(ctx, h); err != nil { // a snapshot has the alarms of its time
		return err
	}
	g.UseLast(h)
	return kubeadm.CompleteRestored(ctx, h, &inv)
}

// markNotReady readies a restored Node for its join. The object stays, with its labels, taints, cordon and pod range;
// kubeadm only insists that it is not Ready, which the node controller would take a while to notice.
func markNotReady(ctx context.Context, c *cluster.Cluster, h *host.Host) error {
	patch, err := json.Marshal(overlay.Document{"status": overlay.Document{"conditions": []any{overlay.Document{
		"type": corev1.NodeReady, "status": corev1.ConditionUnknown, "lastTransitionTime": metav1.Now(),
		"reason": "Restored", "message": "the node has yet to join the restored cluster",
	}}}})
	if err != nil {
		return err
	}
	return c.WithAPI(ctx, func(client *kube.Client) error {
		if _, err := client.CoreV1().Nodes().PatchStatus(ctx, h.Name, patch); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

// UnpinEtcd takes the restore's own etcd tag out of the settings once the control planes have joined, or it would
// hold etcd back in every later upgrade. The members stay as they are, since nothing moves etcd to an older version.
func UnpinEtcd(g *Graph, seen *observe.Restore, nodes Configured) {
	if seen.PinnedEtcd != "" {
		g.Add("unpin etcd", "", settings.SetEtcdTag(g.API, observe.StoredEtcdTag(seen.Backup)), nodes.copies...)
	}
}

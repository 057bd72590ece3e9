package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/component/controlplane"
	"installer/internal/component/kubelet"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
)

// NodeTimeout bounds the wait for a node to report to the cluster.
const NodeTimeout = 5 * time.Minute

// Node fetches a Node.
func (c *Cluster) Node(ctx context.Context, name string) (*corev1.Node, error) {
	client, err := c.API(ctx)
	if err != nil {
		return nil, err
	}
	return client.Node(ctx, name)
}

// AwaitNode waits, for as long as the inventory gives a node, until a host's Node passes a test.
func (c *Cluster) AwaitNode(ctx context.Context, h *host.Host, what string, test func(*corev1.Node) bool) error {
	return c.WithAPI(ctx, func(client *kube.Client) error {
		_, err := client.AwaitNode(ctx, h.Name, what, c.Inventory.Globals.Nodes.Ready.Limit(), test)
		return err
	})
}

// AwaitHeartbeat waits until the cluster hears from the kubelet that runs now, and finds the node Ready.
func (c *Cluster) AwaitHeartbeat(ctx context.Context, h *host.Host) error {
	started, err := kubelet.Started(ctx, h)
	if err != nil {
		return err
	}
	return c.WithAPI(ctx, func(client *kube.Client) error {
		return client.AwaitNodeHeartbeat(ctx, h.Name, started, c.Inventory.Globals.Nodes.Ready.Limit())
	})
}

// AwaitControlPlane waits until all of a control plane's components are healthy.
func (c *Cluster) AwaitControlPlane(ctx context.Context, h *host.Host) error {
	return controlplane.AwaitHealthy(ctx, h, kubeadmconfig.HealthTimeout(c.Inventory))
}

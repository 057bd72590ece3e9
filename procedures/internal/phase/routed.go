package phase

import (
	"context"
	"errors"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"installer/internal/component/routed"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/remote"
)

// connect gives a node its pod network, and returns the step that ends it.
func connect(g *Graph, h *host.Host, nodes Nodes, inCluster *engine.Step) *engine.Step {
	if !g.Inventory.Plugins.Routed.Install {
		return inCluster
	}
	if !h.Facts.State.Member() {
		own := engine.Sequence{awaitPodRange(g, h), awaitProxy(g, h), routes(h, g.Config, alone(g, h))}
		inCluster = g.Add("pod network", h.Name, own, inCluster)
		nodes.peers.newcomers = append(nodes.peers.newcomers, h.Name)
	}
	return g.Add("routes", h.Name, routes(h, g.Config, nodes.peers.final), inCluster, nodes.joined)
}

func awaitPodRange(g *Graph, h *host.Host) engine.Action {
	return engine.Wait("pod range", func(ctx context.Context) error {
		return g.WithAPI(ctx, func(client *kube.Client) error {
			_, err := client.AwaitNode(ctx, h.Name, "the node's share of podSubnet", 2*time.Minute,
				func(node *corev1.Node) bool { return node.Spec.PodCIDR != "" })
			return err
		})
	})
}

// alone gives a newcomer its own range and no peers, which have no route back to it until all have joined.
func alone(g *Graph, h *host.Host) func(context.Context) ([]routed.Peer, error) {
	return func(ctx context.Context) ([]routed.Peer, error) {
		node, err := g.Node(ctx, h.Name)
		if apierrors.IsNotFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return []routed.Peer{peerOf(node, h.Node)}, nil
	}
}

// awaitProxy keeps pods off a node until its kube-proxy works. A connection to a Service that is made earlier hangs,
// which costs CoreDNS half a minute.
func awaitProxy(g *Graph, h *host.Host) engine.Action {
	return engine.Wait("kube-proxy", func(ctx context.Context) error {
		subnets := inventory.Subnets(g.Config.Get("networking", "serviceSubnet"))
		if len(subnets) == 0 || !h.Facts.HasRoute(subnets[0].Addr().Next()) ||
			kubeadmconfig.SkipsAddon(g.Inventory, "kube-proxy") {
			return nil
		}
		api := netip.AddrPortFrom(subnets[0].Addr().Next(), 443).String()
		// The wait for DNS reports a lasting fault.
		_ = engine.Await(ctx, "kube-proxy to serve "+api, 30*time.Second, impatiently(func(ctx context.Context) error {
			conn, err := h.Dial(ctx, api)
			if errors.Is(err, remote.ErrNoForwarding) {
				return nil
			} else if err != nil {
				return err
			}
			return conn.Close()
		}))
		return ctx.Err()
	})
}

// impatiently keeps the first tries of a condition short: a connection made before kube-proxy's rules hangs for good.
func impatiently(condition func(context.Context) error) func(context.Context) error {
	patience := 500 * time.Millisecond
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		patience = min(patience*11/10, 5*time.Second)
		return condition(ctx)
	}
}

// routes keeps a node's pod network, in each IP family that the cluster's configuration has.
func routes(
	h *host.Host, config kubeadmconfig.Cluster, peers func(context.Context) ([]routed.Peer, error),
) engine.Action {
	return routed.Network(h, inventory.Subnets(config.Get("networking", "podSubnet")), peers)
}

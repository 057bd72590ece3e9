package procedures

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/component/routed"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
)

// connect gives a node its pod network, and returns the step that ends it.
func (p *convergence) connect(h *host.Host, inCluster, joined *engine.Step) *engine.Step {
	if !p.Inventory.Plugins.Routed.Install {
		return inCluster
	}
	subnet, _ := netip.ParsePrefix(p.config.Get("networking", "podSubnet")) // Network refuses one that is not valid
	if !h.Facts.State.Member() {
		own := engine.Sequence{p.awaitPodRange(h), routed.Network(h, subnet, p.peers.soFar(p.Cluster, h.Name))}
		inCluster = p.Add("pod network", h.Name, own, inCluster)
		p.peers.newcomers = append(p.peers.newcomers, h.Name)
	}
	return p.Add("routes", h.Name, routed.Network(h, subnet, p.peers.final(p.Cluster)), inCluster, joined)
}

func (p *convergence) awaitPodRange(h *host.Host) engine.Action {
	return wait("pod range", func(ctx context.Context) error {
		return withAPI(ctx, p.Cluster, func(client *kube.Client) error {
			_, err := client.AwaitNode(ctx, h.Name, "the node's share of podSubnet", 2*time.Minute, func(node *corev1.Node) bool { return node.Spec.PodCIDR != "" })
			p.peers.forget()
			return err
		})
	})
}

// peers shares one listing of the Nodes among all hosts, until a node joins or gets its pod range.
type peers struct {
	mutex     sync.Mutex
	listed    []routed.Peer
	newcomers []string
}

func (p *peers) forget() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.listed = nil
}

// soFar keeps the first listing in which the node has its range: a step checks twice, and must see the same while others join.
func (p *peers) soFar(c *cluster.Cluster, name string) func(context.Context) ([]routed.Peer, error) {
	var listed []routed.Peer
	return func(ctx context.Context) (_ []routed.Peer, err error) {
		if !slices.ContainsFunc(listed, func(peer routed.Peer) bool { return peer.Name == name && peer.PodCIDR.IsValid() }) {
			listed, err = p.list(ctx, c)
		}
		return listed, err
	}
}

// final waits until every newcomer that has registered has its range.
func (p *peers) final(c *cluster.Cluster) func(context.Context) ([]routed.Peer, error) {
	return func(ctx context.Context) (listed []routed.Peer, err error) {
		err = engine.Await(ctx, "every node's share of podSubnet", 2*time.Minute, func(ctx context.Context) error {
			if listed, err = p.list(ctx, c); err != nil {
				return engine.Final(err)
			}
			for _, peer := range listed {
				if !peer.PodCIDR.IsValid() && slices.Contains(p.newcomers, peer.Name) {
					p.forget()
					return errors.New(peer.Name + " has none")
				}
			}
			return nil
		})
		return listed, err
	}
}

func (p *peers) list(ctx context.Context, c *cluster.Cluster) ([]routed.Peer, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.listed != nil {
		return p.listed, nil
	}
	client, err := c.API(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	addresses := map[string]netip.Addr{} // a Node has none until its cloud controller has seen it
	for _, node := range c.Inventory.Nodes {
		addresses[node.Name] = node.InternalAddress
	}
	for _, node := range nodes.Items {
		peer := routed.Peer{Name: node.Name, Address: cmp.Or(addresses[node.Name], cluster.Describe(&node).InternalAddress)}
		peer.PodCIDR, _ = netip.ParsePrefix(node.Spec.PodCIDR)
		if peer.Address.IsValid() {
			p.listed = append(p.listed, peer)
		}
	}
	return p.listed, nil
}

// routes keeps a node's pod network, in each IP family that the cluster's configuration has.
func routes(h *host.Host, config kubeadmconfig.Cluster, peers func(context.Context) ([]routed.Peer, error)) engine.Action {
	subnet, _ := netip.ParsePrefix(config.Get("networking", "podSubnet"))
	return routed.Network(h, subnet, peers)
}

package procedures

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/component/routed"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/remote"
)

// connect gives a node its pod network, and returns the step that ends it.
func (p *convergence) connect(h *host.Host, inCluster, joined *engine.Step) *engine.Step {
	if !p.Inventory.Plugins.Routed.Install {
		return inCluster
	}
	if !h.Facts.State.Member() {
		own := engine.Sequence{p.awaitPodRange(h), p.awaitProxy(h), routes(h, p.config, p.alone(h))}
		inCluster = p.Add("pod network", h.Name, own, inCluster)
		p.peers.newcomers = append(p.peers.newcomers, h.Name)
	}
	return p.Add("routes", h.Name, routes(h, p.config, p.peers.final(p.Cluster)), inCluster, joined)
}

func (p *convergence) awaitPodRange(h *host.Host) engine.Action {
	return wait("pod range", func(ctx context.Context) error {
		return withAPI(ctx, p.Cluster, func(client *kube.Client) error {
			_, err := client.AwaitNode(ctx, h.Name, "the node's share of podSubnet", 2*time.Minute, func(node *corev1.Node) bool { return node.Spec.PodCIDR != "" })
			return err
		})
	})
}

// alone gives a newcomer its own range and no peers, which have no route back to it until all have joined.
func (p *convergence) alone(h *host.Host) func(context.Context) ([]routed.Peer, error) {
	return func(ctx context.Context) ([]routed.Peer, error) {
		node, err := p.Node(ctx, h.Name)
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
func (p *convergence) awaitProxy(h *host.Host) engine.Action {
	return wait("kube-proxy", func(ctx context.Context) error {
		subnets := inventory.Subnets(p.config.Get("networking", "serviceSubnet"))
		if len(subnets) == 0 || !h.Facts.HasRoute(subnets[0].Addr().Next()) || kubeadmconfig.SkipsAddon(p.Inventory, "kube-proxy") {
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

// impatiently keeps the first tries of a condition short, since a connection made before kube-proxy's rules hangs for good.
func impatiently(condition func(context.Context) error) func(context.Context) error {
	patience := 500 * time.Millisecond
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		patience = min(patience*11/10, 5*time.Second)
		return condition(ctx)
	}
}

// peers shares one listing of the Nodes among all hosts, until a node joins or is found without its pod range.
type peers struct {
	turns     turns
	listed    []routed.Peer
	newcomers []string
}

func (p *peers) forget() {
	defer p.turns.take()()
	p.listed = nil
}

// final waits until every newcomer that has registered has its range.
func (p *peers) final(c *cluster.Cluster) func(context.Context) ([]routed.Peer, error) {
	return func(ctx context.Context) (listed []routed.Peer, err error) {
		err = engine.Await(ctx, "every node's share of podSubnet", 2*time.Minute, func(ctx context.Context) error {
			if listed, err = p.list(ctx, c); err != nil {
				return engine.Final(err)
			}
			for _, peer := range listed {
				if len(peer.PodCIDRs) == 0 && slices.Contains(p.newcomers, peer.Name) {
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
	defer p.turns.take()()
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
	known := map[string]inventory.Node{} // a Node has no address until its cloud controller has seen it
	for _, node := range c.Inventory.Nodes {
		known[node.Name] = node
	}
	for _, h := range c.Hosts {
		known[h.Name] = h.Node
	}
	for _, node := range nodes.Items {
		if peer := peerOf(&node, known[node.Name]); peer.InternalAddress.IsValid() {
			p.listed = append(p.listed, peer)
		}
	}
	return p.listed, nil
}

// peerOf takes from the Node's status the addresses that we do not know.
func peerOf(node *corev1.Node, known inventory.Node) routed.Peer {
	peer := routed.Peer{Node: known, PodCIDRs: inventory.Subnets(cmp.Or(strings.Join(node.Spec.PodCIDRs, ","), node.Spec.PodCIDR))}
	peer.Name = node.Name
	for _, reported := range node.Status.Addresses {
		if address, err := netip.ParseAddr(reported.Address); err == nil && reported.Type == corev1.NodeInternalIP {
			if peer.InternalAddress = cmp.Or(peer.InternalAddress, address); !peer.AddressLike(address).IsValid() {
				peer.SecondaryAddress = address
			}
		}
	}
	return peer
}

// routes keeps a node's pod network, in each IP family that the cluster's configuration has.
func routes(h *host.Host, config kubeadmconfig.Cluster, peers func(context.Context) ([]routed.Peer, error)) engine.Action {
	return routed.Network(h, inventory.Subnets(config.Get("networking", "podSubnet")), peers)
}

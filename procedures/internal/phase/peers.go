package phase

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/component/routed"
	"installer/internal/engine"
	"installer/internal/inventory"
)

// peers shares one listing of the Nodes among all hosts, until a node joins or is found without its pod range.
type peers struct {
	cluster   *cluster.Cluster
	turns     turns
	listed    []routed.Peer
	newcomers []string
	// leaving, if set, says which Nodes are no peers any more.
	leaving func(name string) bool
}

func newPeers(c *cluster.Cluster) *peers { return &peers{cluster: c, turns: newTurns()} }

func (p *peers) forget() {
	defer p.turns.take()()
	p.listed = nil
}

// final waits until every newcomer that has registered has its range.
func (p *peers) final(ctx context.Context) (listed []routed.Peer, err error) {
	err = engine.Await(ctx, "every node's share of podSubnet", 2*time.Minute, func(ctx context.Context) error {
		if listed, err = p.list(ctx); err != nil {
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

func (p *peers) list(ctx context.Context) ([]routed.Peer, error) {
	defer p.turns.take()()
	if p.listed != nil {
		return p.listed, nil
	}
	client, err := p.cluster.API(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	known := map[string]inventory.Node{} // a Node has no address until its cloud controller has seen it
	for _, node := range p.cluster.Inventory.Nodes {
		known[node.Name] = node
	}
	for _, h := range p.cluster.Hosts {
		known[h.Name] = h.Node
	}
	for _, node := range nodes.Items {
		if p.leaving != nil && p.leaving(node.Name) {
			continue
		}
		if peer := peerOf(&node, known[node.Name]); peer.InternalAddress.IsValid() {
			p.listed = append(p.listed, peer)
		}
	}
	return p.listed, nil
}

// peerOf takes from the Node's status the addresses that we do not know.
func peerOf(node *corev1.Node, known inventory.Node) routed.Peer {
	ranges := cmp.Or(strings.Join(node.Spec.PodCIDRs, ","), node.Spec.PodCIDR)
	peer := routed.Peer{Node: known, PodCIDRs: inventory.Subnets(ranges)}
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

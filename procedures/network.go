package procedures

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// awaitService ends the procedure: the nodes are Ready and cluster DNS answers.
func (p *convergence) awaitService(networks []*engine.Step, addons *engine.Step) {
	if !p.Inventory.Plugins.Routed.Install {
		if p.founder != nil {
			p.Add("notice", "", notice("no pod network was chosen: the nodes become Ready once you install one"), networks...)
		}
		return
	}
	var ready []*engine.Step
	for i, h := range p.Nodes() {
		ready = append(ready, p.Add("ready", h.Name, wait("Ready", func(ctx context.Context) error {
			return withAPI(ctx, p.Cluster, func(client *kube.Client) error {
				_, err := client.AwaitNode(ctx, h.Name, "the node to be Ready", cluster.NodeTimeout, kube.Ready)
				return withJournal(ctx, h, err)
			})
		}), networks[i]))
	}
	if !kubeadmconfig.SkipsAddon(p.Inventory, "coredns") {
		p.Add("cluster DNS", "", wait("DNS", func(ctx context.Context) error {
			askers := cluster.Filter(p.Nodes(), func(h *host.Host) bool { return !h.Facts.State.Member() })
			return awaitDNS(ctx, p.Cluster, p.config, append(askers, p.Planes()[0]))
		}), append(ready, addons)...)
	}
}

// awaitDNS asks cluster DNS from hosts, through its Service where kube-proxy provides for that.
func awaitDNS(ctx context.Context, c *cluster.Cluster, config kubeadmconfig.Cluster, askers []*host.Host) error {
	client, err := c.API(ctx)
	if err != nil {
		return err
	}
	if reason, err := whyNoDNS(ctx, client); err != nil {
		return err
	} else if reason != "" {
		engine.Notice(ctx, "cluster DNS is not up yet: %s", reason)
		return nil
	}
	service, err := client.CoreV1().Services(metav1.NamespaceSystem).Get(ctx, "kube-dns", metav1.GetOptions{})
	if err != nil {
		return err
	}
	name := "kubernetes.default.svc." + config.Get("networking", "dnsDomain") + "."
	return cluster.Each(ctx, askers, func(h *host.Host) error {
		resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return h.Dial(ctx, net.JoinHostPort(service.Spec.ClusterIP, "53"))
		}}
		return engine.Await(ctx, "cluster DNS at "+service.Spec.ClusterIP, cluster.NodeTimeout, func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			_, err := resolver.LookupHost(ctx, name)
			if lookup := (*net.DNSError)(nil); errors.As(err, &lookup) { // its text names this machine's resolver, which is not the one asked
				return fmt.Errorf("looking up %s: %s", name, lookup.Err)
			}
			return err
		})
	})
}

// whyNoDNS explains why CoreDNS cannot start until the user has installed something, or returns nothing if it can.
func whyNoDNS(ctx context.Context, client *kube.Client) (string, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	const uninitialised = "node.cloudprovider.kubernetes.io/uninitialized"
	if !slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool {
		return !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == uninitialised })
	}) {
		return "it starts when your cloud controller manager has removed the taint " + uninitialised + " from the nodes", nil
	}
	dns, err := client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if err == nil && dns.Status.ReadyReplicas == 0 && allRepel(nodes.Items, dns.Spec.Template.Spec.Tolerations) {
		return "every node has a taint that CoreDNS does not tolerate; remove one, or add a toleration to the coredns Deployment", nil
	} else if err != nil && !apierrors.IsNotFound(err) {
		return "", err
	}
	proxies, err := client.AppsV1().DaemonSets(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=kube-proxy"})
	if err == nil && len(proxies.Items) == 0 {
		return "kube-proxy is skipped, and CoreDNS needs what you install in its place", nil
	}
	return "", err
}

// allRepel reports whether each node has a lasting taint that keeps off a pod with these tolerations.
func allRepel(nodes []corev1.Node, tolerations []corev1.Toleration) bool {
	repels := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !strings.HasPrefix(taint.Key, "node.kubernetes.io/") &&
			!slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool {
				return (t.Key == "" || t.Key == taint.Key) && (t.Effect == "" || t.Effect == taint.Effect) &&
					(t.Operator == corev1.TolerationOpExists || t.Value == taint.Value)
			})
	}
	return !slices.ContainsFunc(nodes, func(node corev1.Node) bool { return !slices.ContainsFunc(node.Spec.Taints, repels) })
}

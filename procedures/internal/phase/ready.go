package phase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/remote"
	"installer/procedures/internal/observe"
)

const (
	uninitialised = "node.cloudprovider.kubernetes.io/uninitialized"
	noKubeProxy   = "kube-proxy is skipped, and CoreDNS needs what you install in its place"
)

// AwaitReady ends a procedure: the nodes are Ready, pods reach each other and cluster DNS answers.
// network is the pod network's plugin, if it has a step.
func AwaitReady(g *Graph, nodes Configured, addons, network *engine.Step) {
	timeout, unawaited := cmp.Or(g.Plugins, observe.NewPlugins(g.Cluster, g.Config)).Readiness()
	added := cluster.Filter(g.Nodes(), func(h *host.Host) bool { return !h.Facts.State.Member() })
	if unawaited != "" {
		if len(added) > 0 {
			g.Add("notice", "", notice(unawaited), append(nodes.networks, network)...)
		}
		testPodNetwork(g, false, slices.Clone(g.Steps)...) // any plugin may be the user's own network
		return
	}
	timeout = max(timeout, g.Inventory.Globals.Nodes.Ready.Limit())
	ready := []*engine.Step{addons}
	for i, h := range g.Nodes() {
		ready = append(ready, g.Add("ready", h.Name, engine.Wait("Ready", func(ctx context.Context) error {
			return g.WithAPI(ctx, func(client *kube.Client) error {
				_, err := client.AwaitNode(ctx, h.Name, "the node to be Ready", timeout, kube.Ready)
				return withJournal(ctx, h, err)
			})
		}), nodes.networks[i], network))
	}
	tested := testPodNetwork(g, true, ready...) // it comes first, since it can name the cause
	if !kubeadmconfig.SkipsAddon(g.Inventory, "coredns") {
		g.Add("cluster DNS", "", engine.Wait("DNS", func(ctx context.Context) error {
			return awaitDNS(ctx, g.Cluster, g.Config, append(added, g.ControlPlanes()[0]))
		}), append(ready, tested)...)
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
	service, err := client.DNSService(ctx)
	if err != nil {
		return err
	}
	return cluster.Each(ctx, askers, func(h *host.Host) error {
		return awaitAnswer(ctx, h, service.Spec.ClusterIP, apiName(config))
	})
}

// apiName is a name that every cluster's DNS has.
func apiName(config kubeadmconfig.Cluster) string {
	return "kubernetes.default.svc." + config.Get("networking", "dnsDomain") + "."
}

func awaitAnswer(ctx context.Context, h *host.Host, server, name string) error {
	var forbidden atomic.Bool // the resolver keeps only the text of an error
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := h.Dial(ctx, net.JoinHostPort(server, "53"))
		if errors.Is(err, remote.ErrNoForwarding) {
			forbidden.Store(true)
		}
		return conn, err
	}}
	return engine.Await(ctx, "cluster DNS at "+server, cluster.NodeTimeout, impatiently(func(ctx context.Context) error {
		_, err := resolver.LookupHost(ctx, name)
		if forbidden.Load() {
			engine.Notice(ctx, "cluster DNS was not tried from %s, whose sshd does not forward connections to it", h.Name)
			return nil
		}
		// Its text names this machine's resolver, which is not the one asked.
		if lookup, failed := errors.AsType[*net.DNSError](err); failed {
			return fmt.Errorf("looking up %s: %s", name, lookup.Err)
		}
		return err
	}))
}

// whyNoDNS explains why CoreDNS cannot start until the user has installed something, or returns nothing if it can.
func whyNoDNS(ctx context.Context, client *kube.Client) (string, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	if !slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return !awaitsCloud(node) }) {
		return "it starts when your cloud controller manager has removed the taint " + uninitialised +
			" from the nodes", nil
	}
	dns, err := client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, "coredns", metav1.GetOptions{})
	if err == nil && dns.Status.ReadyReplicas == 0 && allRepel(nodes.Items, dns.Spec.Template.Spec.Tolerations) {
		return "every node has a taint that CoreDNS does not tolerate; " +
			"remove one, or add a toleration to the coredns Deployment", nil
	} else if err != nil && !apierrors.IsNotFound(err) {
		return "", err
	}
	named := metav1.ListOptions{FieldSelector: "metadata.name=kube-proxy"}
	proxies, err := client.AppsV1().DaemonSets(metav1.NamespaceSystem).List(ctx, named)
	if err == nil && len(proxies.Items) == 0 {
		return noKubeProxy, nil
	}
	return "", err
}

func awaitsCloud(node corev1.Node) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == uninitialised })
}

// allRepel reports whether each node has a lasting taint that keeps off a pod with these tolerations.
func allRepel(nodes []corev1.Node, tolerations []corev1.Toleration) bool {
	return !slices.ContainsFunc(nodes, func(node corev1.Node) bool { return !kube.Repels(&node, tolerations) })
}

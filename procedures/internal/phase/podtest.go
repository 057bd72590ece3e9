package phase

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
)

const (
	// mostTried bounds the work on a large cluster.
	mostTried = 10
	// ownNetworkPatience is how long a pod network that we do not wait for gets to reach the new nodes.
	ownNetworkPatience = time.Minute
)

// testPodNetwork adds the test if a node joins in this run, or an earlier run has left it pending. It may return nil.
func testPodNetwork(g *Graph, awaited bool, needs ...*engine.Step) *engine.Step {
	untried := cluster.Filter(g.Nodes(), func(h *host.Host) bool {
		return !restoring(h) && (!h.Facts.State.Member() || kube.Untried(g.Object(h)))
	})
	if len(untried) == 0 {
		return nil
	}
	return g.Add("pod to pod", "", quietTask("a test of the pod network", func(ctx context.Context) error {
		return g.WithAPI(ctx, func(client *kube.Client) error { return settleTrial(ctx, g, client, untried, awaited) })
	}, nil), needs...)
}

func settleTrial(ctx context.Context, g *Graph, client *kube.Client, untried []*host.Host, awaited bool) error {
	t := &podTrial{Snapshot: g.Snapshot, client: client}
	reason, err := t.choose(ctx, untried, awaited)
	if err != nil {
		return err
	} else if reason != "" {
		engine.Notice(ctx, "the pod network was not tested, since %s; "+
			"`installer install` tests it once that has changed", reason)
		return client.DeleteTrialPods(ctx)
	}
	if reason, err = whyNoLookup(ctx, g, client); err != nil {
		return err
	} else if t.withDNS = reason == ""; !t.withDNS {
		engine.Notice(ctx, "no name was looked up from a pod: %s", reason)
	}
	if err := t.run(ctx); err != nil {
		excuse := t.excuse(ctx, err)
		if excuse == "" || ctx.Err() != nil {
			return err
		}
		engine.Warn(ctx, "the pod network could not be tested: %s", excuse)
	} else if len(t.nodes) == 1 && len(g.Nodes()) > 1 {
		engine.Warn(ctx, "no pod was reached from %s, since no other node could run one", t.nodes[0].Name)
	}
	return cluster.Each(ctx, untried, func(h *host.Host) error { return client.SetUntried(ctx, h.Name, false) })
}

// choose picks some of the untried nodes and one other, or returns why pods cannot run on them yet.
func (t *podTrial) choose(ctx context.Context, untried []*host.Host, awaited bool) (reason string, err error) {
	list, err := t.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	t.nodes = spread(untried, mostTried)
	ready, waiting := map[string]bool{}, map[string]bool{}
	for _, node := range list.Items {
		ready[node.Name], waiting[node.Name] = kube.Ready(&node), awaitsCloud(node)
	}
	if slices.ContainsFunc(t.nodes, func(h *host.Host) bool { return waiting[h.Name] }) {
		return "nodes await your cloud controller manager", nil
	}
	if !awaited {
		if !slices.ContainsFunc(list.Items, func(node corev1.Node) bool { return ready[node.Name] }) {
			return "none runs yet", nil
		}
		if err := t.awaitOwnNetwork(ctx); err != nil {
			return "it has not made every new node Ready", ctx.Err()
		}
	}
	for _, h := range t.Nodes() {
		if ready[h.Name] && !waiting[h.Name] && !slices.Contains(untried, h) {
			t.nodes = append(t.nodes, h)
			break
		}
	}
	return "", nil
}

func (t *podTrial) awaitOwnNetwork(ctx context.Context) error {
	return cluster.Each(ctx, t.nodes, func(h *host.Host) error {
		_, err := t.client.AwaitNode(ctx, h.Name, "the node to be Ready", ownNetworkPatience, kube.Ready)
		return err
	})
}

// whyNoLookup is whyNoDNS for a pod, for which Cilium does kube-proxy's work.
func whyNoLookup(ctx context.Context, g *Graph, client *kube.Client) (string, error) {
	if kubeadmconfig.SkipsAddon(g.Inventory, "coredns") {
		return "CoreDNS is skipped", nil
	}
	reason, err := whyNoDNS(ctx, client)
	if reason == noKubeProxy && g.Inventory.Plugins.Cilium.Install {
		reason = ""
	}
	return reason, err
}

// spread picks hosts evenly, with the first and the last, since neighbours in an inventory tend to share a network.
func spread(hosts []*host.Host, most int) []*host.Host {
	if len(hosts) <= most {
		return slices.Clone(hosts)
	}
	picked := make([]*host.Host, most)
	for i := range picked {
		picked[i] = hosts[i*(len(hosts)-1)/(most-1)]
	}
	return picked
}

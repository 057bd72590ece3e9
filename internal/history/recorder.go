package history

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/fingerprint"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/secret"
)

// patience is the longest that the history may hold up a command at one time.
const patience = 5 * time.Second

// Recorder keeps one command's entry up to date. It never fails the command.
type Recorder struct {
	// Run is what the command knows of itself.
	Run Run
	// Inputs are those of the inventory at Path. They are nil if it could not be read.
	Inputs map[string]secret.Value
	Path   string
	// Destroys says that a run which succeeds leaves no cluster to write to.
	Destroys bool

	describe         sync.Once
	cluster          *cluster.Cluster
	written, changed bool
}

// Starting enters a run as unfinished if its plan changes the cluster.
func (r *Recorder) Starting(ctx context.Context, c *cluster.Cluster, plan *engine.Result) {
	r.cluster = c
	r.describe.Do(func() {
		r.Run.ID, r.Run.Started, r.Run.Result = rand.Text(), now(), Unfinished
		r.Run.Commit, r.Run.Dirty = checkout(ctx, r.Path, c.Inventory.Sources)
		for _, text := range []*string{&r.Run.Who, &r.Run.Arguments, &r.Run.Nodes} {
			*text = clipped(*text)
		}
	})
	if !r.written && fingerprint.Differs(plan) {
		r.written = r.write(ctx, true) == nil // the run may bring the API up, and Ended tries again
	}
}

// Ran notes what a graph has done.
func (r *Recorder) Ran(result *engine.Result) { r.changed = r.changed || fingerprint.Differs(result) }

// Ended writes the result, or takes the entry back if the run had nothing to change after all.
func (r *Recorder) Ended(ctx context.Context, failure error) {
	counts := r.changed || failure != nil
	if r.cluster == nil || ctx.Err() != nil || !counts && !r.written || r.Destroys && failure == nil {
		return
	}
	if r.Run.Ended, r.Run.Result = now(), Succeeded; failure != nil {
		r.Run.Result = Failed
	}
	if err := r.write(ctx, counts); err != nil && len(r.cluster.ControlPlanes()) > 0 {
		engine.Warn(ctx, "the result of this run is not in the cluster's history: %v", err)
	}
}

func (r *Recorder) write(ctx context.Context, keep bool) error {
	return visit(ctx, r.cluster, r.Inputs, func(ctx context.Context, client *kube.Client, digest string) error {
		r.Run.Inventory, r.Run.Kubernetes = digest, runningVersion(ctx, client)
		return store(ctx, client, r.Run, keep)
	})
}

// Replaced returns a warning if an inventory was applied before and then replaced by another, and otherwise nothing.
func Replaced(ctx context.Context, c *cluster.Cluster, inputs map[string]secret.Value) (warning string) {
	// A plan must work without the history, as when it is for repairing the API.
	_ = visit(ctx, c, inputs, func(ctx context.Context, client *kube.Client, digest string) error {
		runs, err := read(ctx, client)
		warning = replacement(runs, digest)
		return err
	})
	return warning
}

// visit calls use with the inventory's digest and a client of its own. The cluster's client would keep credentials
// that the run is about to replace, and a failure here would reorder the control planes that the run works through.
func visit(
	ctx context.Context, c *cluster.Cluster, inputs map[string]secret.Value,
	use func(ctx context.Context, client *kube.Client, digest string) error,
) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	failure := cluster.ErrNoCluster
	for _, h := range c.ControlPlanes() {
		if failure = cluster.Ready(ctx, h, kubeadmconfig.LocalAPI(h.Node)); failure != nil {
			continue
		}
		client, err := cluster.APIOf(ctx, h)
		if err != nil {
			return err
		}
		defer client.Close()
		digest := ""
		if key, err := fingerprint.ReadKey(ctx, h); err == nil && inputs != nil {
			digest = key.Sum(key.For("history").Each(inputs))
		}
		return use(ctx, client, digest)
	}
	return fmt.Errorf("no API server is ready: %w", failure)
}

// runningVersion asks the cluster, since most commands also take an inventory that names another. It may be empty.
func runningVersion(ctx context.Context, client *kube.Client) string {
	stored, err := client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, "kubeadm-config", metav1.GetOptions{})
	if err != nil {
		return ""
	}
	config, _ := overlay.Parse(stored.Data["ClusterConfiguration"])
	return overlay.Get[string](config, "kubernetesVersion")
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

func clipped(text string) string {
	const longest = 200
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return text
}

package effects_test

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/component/plugins"
	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/policy"
	"installer/internal/runner"
	"installer/procedures"
)

// view is one place where an effect may show. None of them looks at the inventory itself.
type view struct {
	name string
	look func(context.Context, *rehearsal)
}

// views has the quick ones first.
func views() []view {
	return []view{
		{"diagnostic", diagnostics}, {"plugins", runPlugins}, {"rendered file", render},
		{"preparation", func(ctx context.Context, r *rehearsal) { install(ctx, r, "init") }},
		{"installation", func(ctx context.Context, r *rehearsal) { install(ctx, r, "") }},
		{"reboot", reboot},
	}
}

// rehearsal is one look at a trial.
type rehearsal struct {
	*trial
	identity identity
	mutex    sync.Mutex
	lines    []string
}

// generated matches certificates, keys and join tokens.
var generated = regexp.MustCompile(`LS0tLS1CRUdJT[\w+/=]+|\b[a-z0-9]{6}\.[a-z0-9]{16}\b`)

func (r *rehearsal) record(what ...any) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	line := fmt.Sprintln(what...)
	if strings.Contains(line, "LS0tLS1CRUdJT") || strings.Contains(line, "oken") {
		line = generated.ReplaceAllString(line, "generated")
	}
	r.lines = append(r.lines, line)
}

// observe runs on a clock of its own, so a wait that runs out costs no time and names its limit.
func (b *bench) observe(t *testing.T, v view, one *trial) []string {
	r := &rehearsal{trial: one, identity: b.identity}
	synctest.Test(t, func(t *testing.T) {
		ctx, end := context.WithTimeout(engine.WithSink(t.Context(), event.SinkFunc(func(e event.Event) {
			if e.Kind == event.Warning || e.Kind == event.Notice {
				r.record(e.Message)
			}
		})), 15*time.Minute)
		v.look(ctx, r)
		end()
		time.Sleep(time.Minute) // connections close
	})
	return slices.Compact(slices.Sorted(slices.Values(r.lines)))
}

func diagnostics(_ context.Context, r *rehearsal) {
	for _, warning := range r.Warnings {
		r.record(warning.Path, warning.Message)
	}
}

func render(_ context.Context, r *rehearsal) {
	inv := r.Cluster
	config := kubeadmconfig.FromInventory(inv)
	r.record(kubeadmconfig.Init(inv, config, inv.Nodes[0]))
	r.record(policy.Files(inv, config.Document))
	r.record(policy.AccessObjects(inv), policy.NamespaceLabels(inv.RBAC.PodSecurity))
	for _, node := range inv.Nodes {
		if node.Is(inventory.ControlPlane) {
			r.record(node.Name, kubeadmconfig.FromInventory(inv).Patches(inv, node))
		}
		if node.InKubernetes() {
			r.record(node.Name, kubeadmconfig.KubeletPatch(inv, node, false))
		}
	}
}

// install records the plan and the commands of each step, up to the one named.
func install(ctx context.Context, r *rehearsal, last string) {
	if hasPlugins(r.Cluster) { // the simulator's API cannot take them, and their sources would be downloaded
		return
	}
	c, err := r.open(ctx)
	var p *runner.Procedure
	if err == nil {
		p, err = procedures.Install(ctx, c, filepath.Join(filepath.Dir(c.Path), "kubeconfig"))
	}
	if err != nil {
		r.record(err)
		return
	}
	for _, h := range c.Hosts {
		r.record(h.Name, "as a later node, copies the versions of", system.NewPackages(h, r.Cluster, nil).Copied)
	}
	for _, step := range p.Graph.Steps {
		if step.Name == "CoreDNS" {
			r.record(addCorefile(ctx, c))
		}
		// One host's failure in the preparation says nothing of the next step.
		if step.Name == last || !r.perform(ctx, step.Name+" "+step.Host, step.Action) && last == "" {
			return
		}
	}
}

func reboot(ctx context.Context, r *rehearsal) {
	c, err := r.open(ctx)
	var p *runner.Procedure
	if err == nil {
		p, err = procedures.Reboot(ctx, c, []string{"cp1"})
	}
	if err == nil {
		_, err = engine.Run(ctx, p.Graph, engine.Options{})
	}
	r.record(err)
}

// addCorefile makes the ConfigMap that the simulated kubeadm leaves out.
func addCorefile(ctx context.Context, c *cluster.Cluster) error {
	client, err := c.API(ctx)
	if err == nil {
		files := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "coredns"}, Data: map[string]string{"Corefile": ""}}
		_, err = client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(ctx, files, metav1.CreateOptions{})
	}
	return err
}

func hasPlugins(inv *inventory.Cluster) bool {
	return len(plugins.New(inv, plugins.Cluster{}).Installs()) > 0
}

func runPlugins(ctx context.Context, r *rehearsal) {
	if !hasPlugins(r.Cluster) {
		return
	}
	c, err := r.open(ctx)
	if err != nil {
		r.record(err)
		return
	}
	set := plugins.New(r.Cluster, plugins.Cluster{API: r.serveAPI(ctx), Hosts: c.Hosts, Fetch: func(_ context.Context, a plugins.Artifact) ([]byte, error) {
		return nil, fmt.Errorf("no network for %s with the digest %q", a, a.SHA256)
	}})
	for i, step := range set.Installs() {
		r.perform(ctx, fmt.Sprint("plugin ", i, " ", step.Name), step.Action)
	}
}

func (r *rehearsal) perform(ctx context.Context, name string, action engine.Action) bool {
	if action == nil {
		return true
	}
	changes, err := action.Check(ctx)
	for _, change := range engine.Visible(changes) {
		r.record(name, change)
	}
	if err == nil && len(changes) > 0 {
		err = action.Apply(ctx, changes)
	}
	if err != nil {
		r.record(name, "fails:", err)
	}
	return err == nil
}

func (r *rehearsal) open(ctx context.Context) (*cluster.Cluster, error) {
	return cluster.Open(ctx, cluster.Source{Inventory: r.Cluster, Path: r.Path, Connect: r.connector(ctx)})
}

package sim_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"installer/enrichment"
	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/runner"
	"installer/procedures"
	"installer/tests/sim"
)

const oldVersion, newVersion = "v1.30.3", "v1.31.4"

func TestMain(m *testing.M) {
	// The resolver makes its channels on first use, and they must not belong to one test's bubble.
	resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }}
	_, _ = resolver.LookupHost(context.Background(), "sim.invalid.")
	m.Run()
}

// operator runs procedures on a World as the installer's commands do.
type operator struct {
	*sim.World
	folder  string
	connect func(process context.Context) func(context.Context, inventory.Node) (remote.Conn, error)
}

type procedure func(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*runner.Procedure, error)

// The commands. No other file calls package procedures.
var (
	install    procedure = procedures.Install
	apply      procedure = procedures.Apply
	renewCerts           = renewOnly()
	reset      procedure = procedures.Reset
	upgrade              = upgradeTo(newVersion)
)

func planOnly(ctx context.Context, c *cluster.Cluster, _ string) (*runner.Procedure, error) {
	return procedures.Plan(ctx, c)
}

func renewOnly(names ...string) procedure {
	return func(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*runner.Procedure, error) {
		return procedures.RenewCertificates(ctx, c, names, kubeconfig)
	}
}

func upgradeTo(version string) procedure {
	return func(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*runner.Procedure, error) {
		return procedures.Upgrade(ctx, c, procedures.UpgradeOptions{To: version, Kubeconfig: kubeconfig})
	}
}

func upgradeUntil(part, version string) procedure {
	return func(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*runner.Procedure, error) {
		return procedures.Upgrade(ctx, c, procedures.UpgradeOptions{To: version, StopAfter: part, Kubeconfig: kubeconfig})
	}
}

func startMaintenance(names ...string) procedure {
	return func(ctx context.Context, c *cluster.Cluster, _ string) (*runner.Procedure, error) {
		return procedures.StartMaintenance(ctx, c, names)
	}
}

func endMaintenance(names ...string) procedure {
	return func(ctx context.Context, c *cluster.Cluster, _ string) (*runner.Procedure, error) {
		return procedures.EndMaintenance(ctx, c, names)
	}
}

// on is the procedure with --nodes.
func (build procedure) on(selector string) procedure {
	return func(ctx context.Context, c *cluster.Cluster, kubeconfig string) (_ *runner.Procedure, err error) {
		if c.Selected, err = c.Inventory.Select(selector); err != nil {
			return nil, err
		}
		return build(ctx, c, kubeconfig)
	}
}

func backupTo(path string) procedure {
	return func(ctx context.Context, c *cluster.Cluster, _ string) (*runner.Procedure, error) {
		return procedures.Backup(ctx, c, path)
	}
}

// restoreFrom looks for a bare name beside the inventory.
func restoreFrom(path string) procedure {
	return func(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*runner.Procedure, error) {
		file := path
		if !filepath.IsAbs(file) {
			file = filepath.Join(filepath.Dir(c.Path), file)
		}
		archive, err := backup.Open(file)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, archive.Close)
		return procedures.Restore(ctx, c, archive, kubeconfig)
	}
}

func removeNodes(names ...string) procedure {
	return func(ctx context.Context, c *cluster.Cluster, _ string) (*runner.Procedure, error) {
		return procedures.RemoveNodes(ctx, c, names)
	}
}

func reboot(ctx context.Context, c *cluster.Cluster, _ string) (*runner.Procedure, error) {
	return procedures.Reboot(ctx, c, nil)
}

func patchOS(ctx context.Context, c *cluster.Cluster, _ string) (*runner.Procedure, error) {
	return procedures.PatchOS(ctx, c)
}

// rotate ends after a stage, if one is named.
func rotate(key, stopAfter string) procedure {
	return func(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*runner.Procedure, error) {
		return procedures.Rotate(ctx, c, procedures.RotateOptions{Key: key, StopAfter: stopAfter, Kubeconfig: kubeconfig})
	}
}

func recoverEtcd(fenced ...string) procedure {
	return func(ctx context.Context, c *cluster.Cluster, _ string) (*runner.Procedure, error) {
		return procedures.RecoverEtcd(ctx, c, fenced)
	}
}

func defragment(ctx context.Context, c *cluster.Cluster, _ string) (*runner.Procedure, error) {
	return procedures.DefragmentEtcd(ctx, c)
}

// built is what tests see of a procedure before it runs.
type built struct {
	graph   *engine.Graph
	preview string
}

// onceBuilt returns the procedure with a function that is called between its survey and its review.
func (build procedure) onceBuilt(do func(built)) procedure {
	return func(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*runner.Procedure, error) {
		p, err := build(ctx, c, kubeconfig)
		if err != nil {
			return nil, err
		}
		seen := built{graph: p.Graph}
		if p.Rollout != nil { // the review chooses the canaries
			review, err := p.Review(ctx)
			if err != nil {
				return nil, err
			}
			if p.Preview != nil {
				seen.preview = p.Preview(review.Result).String()
			}
		}
		do(seen)
		return p, nil
	}
}

func newOperator(t *testing.T, names ...string) *operator {
	world := sim.New(names...)
	t.Cleanup(world.Close)
	return &operator{world, t.TempDir(), world.Connector}
}

func (o *operator) path() string { return filepath.Join(o.folder, "cluster.yaml") }

func (o *operator) kubeconfig() string { return filepath.Join(o.folder, "kubeconfig") }

func (o *operator) write(t *testing.T, text string) {
	t.Helper()
	o.must(t, os.WriteFile(o.path(), []byte(text), 0o600))
}

func (o *operator) must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v\nfaults: %q", err, o.Faults())
	}
}

func (o *operator) open(ctx context.Context) (*cluster.Cluster, error) {
	load := func(options enrichment.Options) (*inventory.Cluster, error) {
		loaded, err := enrichment.Load(o.path(), options)
		if err != nil {
			return nil, err
		}
		return loaded.Cluster, nil
	}
	inv, err := load(enrichment.Options{Provisional: true})
	if err != nil {
		return nil, err
	}
	c, err := cluster.Open(ctx, cluster.Source{
		Inventory: inv, Path: o.path(), Connect: o.connect(ctx),
		At: func(v catalog.Version) (*inventory.Cluster, error) { return load(enrichment.Options{Version: &v}) },
		Passing: func(v catalog.Version) (*inventory.Cluster, error) {
			return load(enrichment.Options{Version: &v, Passing: true})
		},
	})
	if err != nil {
		return nil, err
	}
	return c, c.SettleVersion(ctx)
}

// build surveys the hosts for a procedure, and does not run it.
func (o *operator) build(t *testing.T, build procedure) (seen built) {
	t.Helper()
	c, err := o.open(t.Context())
	o.must(t, err)
	_, err = build.onceBuilt(func(b built) { seen = b })(t.Context(), c, o.kubeconfig())
	o.must(t, err)
	return seen
}

// run is one process, which dies when ctx ends.
func (o *operator) run(ctx context.Context, build procedure) error {
	ctx, exit := context.WithCancel(ctx)
	defer exit()
	c, err := o.open(ctx)
	if err != nil {
		return err
	}
	output := runner.Output{Stdout: io.Discard, Stderr: io.Discard, Redact: func(text string) string { return text }}
	r := &runner.Runner{Cluster: c, Holder: "a test", Output: output}
	return r.Run(ctx, func(ctx context.Context) (*runner.Procedure, error) { return build(ctx, c, o.kubeconfig()) })
}

// plan returns what differs from the inventory as an error.
func (o *operator) plan(ctx context.Context) error {
	ctx, exit := context.WithCancel(ctx)
	defer exit()
	c, err := o.open(ctx)
	if err != nil {
		return err
	}
	p, err := planOnly(ctx, c, "")
	if err != nil {
		return err
	}
	result, err := engine.Plan(ctx, p.Graph, engine.Options{})
	if err != nil {
		return err
	}
	for _, step := range result.Steps {
		if changes := engine.Visible(step.Changes); len(changes) > 0 {
			err = errors.Join(err, fmt.Errorf("left to do in %s on %s: %+v", step.Name, step.Host, changes))
		}
	}
	return err
}

package procedures

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/etcd"
	"installer/internal/component/plugins"
	"installer/internal/component/settings"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/preflight"
	"installer/internal/resource"
)

// UpgradeOptions are the flags of the upgrade command.
type UpgradeOptions struct {
	// To is a version or a bare minor. If empty, an unfinished upgrade's target counts, or else the inventory's version.
	To string
	// IgnoreRemovedAPIs makes requests for APIs that the upgrade removes a warning.
	IgnoreRemovedAPIs bool
	// Kubeconfig is refreshed if it exists, since an upgrade renews the certificates.
	Kubeconfig string
}

type upgrade struct {
	*cluster.Cluster
	engine.Graph
	options UpgradeOptions

	// Set by survey.
	live            *cluster.Live
	planes, workers []*host.Host
	from            catalog.Version      // the oldest that anything runs
	hops            []*inventory.Cluster // the inventory at each version on the way
	following       []string             // other files whose source changes with the version
	journal         cluster.Journal
	limits          cluster.Limits
	plugins         map[*inventory.Cluster]*plugins.Set // by hop
	runtimes        map[string]preflight.Runtime        // by node
}

// Upgrade takes a cluster to a later version, one minor after another.
func Upgrade(ctx context.Context, c *cluster.Cluster, options UpgradeOptions) (*Procedure, error) {
	u := &upgrade{Cluster: c, options: options}
	if recovery, err := u.survey(ctx); recovery != nil || err != nil {
		return recovery, err
	}
	var err error
	if u.plugins, err = u.surveyPlugins(ctx); err != nil {
		return nil, err
	}
	// With no hop left, the steps after the hops still run: an interrupted run may have got as far as those.
	procedure := &Procedure{Graph: &u.Graph, Preview: u.preview(), outline: u.outline(), strict: true}
	last := u.Add("begin", "", u.begin())
	if len(u.hops) > 0 {
		last.Needs, procedure.Watch = []*engine.Step{u.stageEverything()}, u.watchAvailability
	}
	for _, hop := range u.hops {
		last = u.hop(hop, last)
	}
	for _, h := range u.nodes() {
		u.Add("tidy up", h.Name, u.tidy(h), last)
	}
	u.Add("forget the add-ons", "", settings.ForgetAddons(u.API), last)
	if _, err := os.Stat(options.Kubeconfig); err == nil {
		u.Add("kubeconfig", "", localKubeconfig(c, u.live.Cluster, options.Kubeconfig), last)
	}
	// A bare minor that the user upgraded by is true as it is.
	u.Add("cluster.yaml", "", resource.If(options.To != "" || len(u.journal.Hops) > 0, writeVersion(u.Path, u.Inventory.Version)), last)
	return procedure, nil
}

// hop moves the cluster by one minor. Every API server goes before any kubelet: a kubelet that reaches
// an older API server through the balancer cannot start pods.
func (u *upgrade) hop(hop *inventory.Cluster, after *engine.Step) *engine.Step {
	named := func(step string) string { return step + " " + hop.Version.String() }
	eachOf := func(hosts []*host.Host, step string, action func(*host.Host, *inventory.Cluster) engine.Action, needs *engine.Step) *engine.Step {
		steps := []*engine.Step{needs}
		for _, h := range hosts {
			steps = append(steps, u.Add(named(step), h.Name, action(h, hop), needs).Under(u.limits.For(h)))
		}
		return u.Barrier(fmt.Sprint("barrier ", len(u.Steps)), steps...)
	}

	snapshot := u.Add(named("snapshot before"), "", u.snapshot(hop), after)
	gates := u.Add(named("gates and flags for"), "", settings.Prepare(u.API, hop), snapshot)
	staticPods := eachOf(u.planes, "control plane", u.staticPods, gates)
	applied := u.Add(named("kubeadm upgrade apply"), "", u.upgradeApply(hop), staticPods)
	planes := eachOf(u.planes, "kubelet", u.kubelet, u.keepCoreDNS(named("CoreDNS after kubeadm"), applied))
	workers := eachOf(u.workers, "kubelet", u.kubelet, u.keepCoreDNS(named("CoreDNS after the control planes"), planes))
	return u.Add(named("add-ons"), "", u.endHop(hop), u.followPlugins(hop, u.plugins[hop], workers))
}

func (u *upgrade) nodes() []*host.Host { return slices.Concat(u.planes, u.workers) }

// begin records the hops on the hosts, so that a rerun from any machine goes to the same versions.
func (u *upgrade) begin() engine.Action {
	return wait("journal", func(ctx context.Context) error {
		if len(u.hops) > 0 && len(u.journal.Hops) == 0 { // a resumed run may find them as kubeadm has left them
			if err := withAPI(ctx, u.Cluster, func(c *kube.Client) error { return settings.SaveAddons(ctx, c) }); err != nil {
				return err
			}
		}
		if len(u.hops) == 0 || len(u.journal.Hops) == 0 || u.journal.Hops[0] != u.hops[0].Version {
			u.journal = cluster.Journal{Serial: u.journal.Serial} // what it says is of a hop that is past
		}
		u.journal.Hops = nil
		for _, hop := range u.hops {
			u.journal.Hops = append(u.journal.Hops, hop.Version)
		}
		return u.WriteJournal(ctx, &u.journal)
	})
}

func (u *upgrade) snapshot(hop *inventory.Cluster) engine.Action {
	return resource.Once(engine.Change{Kind: "snapshot", Name: "etcd", Summary: "save"}, func(ctx context.Context) error {
		if u.journal.Snapshot == "" {
			name := fmt.Sprintf("%s-before-%s-%s.tar.gz", hop.Name, hop.Version, time.Now().UTC().Format("20060102T150405Z"))
			path, err := filepath.Abs(filepath.Join(filepath.Dir(u.Path), LocalDir, "snapshots", name))
			err = inOrder(
				func() error { return err },
				func() error { return u.requireEtcdFor(ctx, hop) },
				func() error { return os.MkdirAll(filepath.Dir(path), 0o700) },
				func() error { return saveBackup(ctx, u.Cluster, path) },
				func() error { u.journal.Snapshot = path; return u.WriteJournal(ctx, &u.journal) },
			)
			if errors.Is(err, etcd.ErrNoGateway) { // the preflight has warned of it
				return nil
			} else if err != nil {
				return err
			}
		}
		if _, err := os.Stat(u.journal.Snapshot); err != nil {
			engine.Warn(ctx, "an earlier run wrote this hop's etcd snapshot to %s, which is not on this machine", u.journal.Snapshot)
		} else {
			engine.Notice(ctx, "etcd snapshot: %s", u.journal.Snapshot)
		}
		return nil
	})
}

// endHop waits for the add-ons that kubeadm has upgraded, and moves the journal on.
func (u *upgrade) endHop(hop *inventory.Cluster) engine.Action {
	return wait("add-ons", func(ctx context.Context) error {
		timeout := 5*time.Minute + time.Duration(len(u.live.Nodes))*10*time.Second
		return inOrder(
			func() error {
				return withAPI(ctx, u.Cluster, func(c *kube.Client) error { return awaitAddons(ctx, c, timeout) })
			},
			// kubeadm may have stored a newer API version, which has fields for skipped add-ons.
			func() error { return engine.Converge(ctx, settings.Prepare(u.API, hop)) },
			func() error {
				u.journal = cluster.Journal{Serial: u.journal.Serial, Hops: u.journal.Hops[1:]}
				return u.WriteJournal(ctx, &u.journal)
			},
		)
	})
}

package procedures

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/plugins"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/preflight"
)

// asRunning gives the inventory the cluster's subnets and endpoint, which on an adopted cluster need not be the defaults.
func asRunning(inv *inventory.Cluster, config kubeadmconfig.Cluster) *inventory.Cluster {
	running := *inv
	running.Services.Kubeadm = overlay.Copy(inv.Services.Kubeadm)
	for _, path := range [][]string{{"networking", "podSubnet"}, {"networking", "serviceSubnet"}, {"controlPlaneEndpoint"}} {
		if value := config.Get(path...); value != "" {
			overlay.Set(running.Services.Kubeadm, value, path...)
		}
	}
	return &running
}

func newPlugins(c *cluster.Cluster, config kubeadmconfig.Cluster) *plugins.Set {
	fetch := plugins.Download(c.Inventory, filepath.Join(filepath.Dir(c.Path), LocalDir, "cache"))
	if c.Bundle != nil {
		fetch = fetchFrom(c.Bundle)
	}
	return plugins.New(asRunning(c.Inventory, config), plugins.Cluster{API: c.API, Hosts: c.Hosts, Fetch: fetch})
}

// surveyPlugins finds every reason not to run the plugins, and has their sources at hand before anything changes.
// It returns nil where they cannot be run.
func (p *convergence) surveyPlugins(ctx context.Context) (*plugins.Set, error) {
	if err := plugins.RefuseUnsupported(p.Inventory); err != nil {
		return nil, err
	}
	set := newPlugins(p.Cluster, p.config)
	switch {
	case p.founder != nil:
		return set, preparePlugins(ctx, p.Inventory, set)
	case p.live == nil:
		if len(set.Installs()) > 0 {
			engine.Warn(ctx, "with the API down, plugins are neither checked nor changed; run this again once it is back")
		}
		return nil, nil
	}
	return set, inOrder(
		func() error { return set.Read(ctx) },
		func() error {
			return set.SettleNetwork(ctx, p.ControlPlanes()[0], slices.Collect(maps.Values(p.live.Nodes)))
		},
		func() error { return preparePlugins(ctx, p.Inventory, set) },
	)
}

// preparePlugins fetches the sources, and then refuses a pod network that would break the running one or not start on a host.
func preparePlugins(ctx context.Context, inv *inventory.Cluster, set *plugins.Set) error {
	if err := inOrder(func() error { return set.Prepare(ctx) }, func() error { return set.GuardNetwork(ctx) }); err != nil {
		return err
	}
	needs, err := set.NetworkNeeds(ctx)
	if err != nil {
		return err
	}
	return settle(ctx, preflight.PodNetwork(ctx, inv, needs))
}

// runPlugins adds the plugins one after another, once the hosts have had their turn, and returns the pod network's step.
// A host that has failed does not keep the network from the others. Removals come last, so that what has only moved to another plugin stays.
func (p *convergence) runPlugins(set *plugins.Set, after *engine.Step) (network *engine.Step) {
	if set == nil { // a restored cluster has them in its data
		return nil
	}
	earlier := slices.Clone(p.Steps)
	last := p.Barrier("before plugins", after).Following(earlier...)
	add := func(verb string, step plugins.Step) { last = p.Add(verb+step.Name, "", step.Action, last) }
	removals := set.Removals()
	for _, step := range removals {
		if step.Network { // it must not run beside the new one
			add("remove plugin ", step)
		}
	}
	for _, step := range set.Installs() {
		if add("plugin ", step); step.Network {
			network = last
		}
	}
	for _, step := range removals {
		if !step.Network {
			add("remove plugin ", step)
		}
	}
	return network
}

// surveyPlugins fetches, for each hop, the plugins whose pinned version changes with it.
func (u *upgrade) surveyPlugins(ctx context.Context) (sets map[*inventory.Cluster]*plugins.Set, err error) {
	sets = map[*inventory.Cluster]*plugins.Set{}
	running := newPlugins(u.Cluster, u.live.Cluster)
	err = inOrder(func() error { return plugins.RefuseUnsupported(u.Inventory) }, func() error { return running.Read(ctx) })
	for i := 0; err == nil && i < len(u.hops); i++ {
		sets[u.hops[i]] = running.Following(asRunning(u.hops[i], u.live.Cluster))
		err = preparePlugins(ctx, u.hops[i], sets[u.hops[i]])
	}
	return sets, err
}

// followPlugins upgrades plugins, and returns the step that ends that.
func (u *upgrade) followPlugins(hop *inventory.Cluster, set *plugins.Set, last *engine.Step) *engine.Step {
	for _, step := range set.Installs() {
		last = u.Add("plugin "+step.Name+" for "+hop.Version.String(), "", step.Action, last)
	}
	return last
}

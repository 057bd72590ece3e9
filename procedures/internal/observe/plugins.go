package observe

import (
	"context"
	"maps"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/plugins"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/preflight"
	"installer/internal/supply"
)

// asRunning gives the inventory the cluster's subnets and endpoint, which an adopted cluster may have changed.
func asRunning(inv *inventory.Cluster, config kubeadmconfig.Cluster) *inventory.Cluster {
	running := *inv
	running.Services.Kubeadm = overlay.Copy(inv.Services.Kubeadm)
	paths := [][]string{{"networking", "podSubnet"}, {"networking", "serviceSubnet"}, {"controlPlaneEndpoint"}}
	for _, path := range paths {
		if value := config.Get(path...); value != "" {
			overlay.Set(running.Services.Kubeadm, value, path...)
		}
	}
	return &running
}

// NewPlugins returns the inventory's plugins, with nothing read or fetched yet.
func NewPlugins(c *cluster.Cluster, config kubeadmconfig.Cluster) *plugins.Set {
	target := plugins.Cluster{API: c.API, Hosts: c.Hosts, Fetch: supply.PluginSources(c.Source)}
	return plugins.New(asRunning(c.Inventory, config), target)
}

// readPlugins finds every reason not to run the plugins, and has their sources at hand before anything changes.
func (s *Snapshot) readPlugins(ctx context.Context) error {
	if err := plugins.RefuseUnsupported(s.Inventory); err != nil {
		return err
	}
	set := NewPlugins(s.Cluster, s.Config)
	switch {
	case s.InitNode != nil:
	case s.Live == nil:
		if len(set.Installs()) > 0 {
			engine.Warn(ctx, "with the API down, plugins are neither checked nor changed; run this again once it is back")
		}
		return nil
	default:
		if err := set.Read(ctx); err != nil {
			return err
		}
		if err := set.SettleNetwork(ctx, s.ControlPlanes()[0], slices.Collect(maps.Values(s.Live.Nodes))); err != nil {
			return err
		}
	}
	s.Plugins = set
	return preparePlugins(ctx, s.Inventory, set)
}

// preparePlugins fetches the sources, then refuses a pod network that would break the running one or not start.
func preparePlugins(ctx context.Context, inv *inventory.Cluster, set *plugins.Set) error {
	if err := set.Prepare(ctx); err != nil {
		return err
	}
	if err := set.GuardNetwork(ctx); err != nil {
		return err
	}
	needs, err := set.NetworkNeeds(ctx)
	if err != nil {
		return err
	}
	return preflight.PodNetwork(ctx, inv, needs).Settle(ctx)
}

// readPlugins fetches, for each hop, the plugins whose pinned version changes with it.
func (u *Upgrade) readPlugins(ctx context.Context) error {
	if err := plugins.RefuseUnsupported(u.Inventory); err != nil {
		return err
	}
	running := NewPlugins(u.Cluster, u.Live.Cluster)
	err := running.Read(ctx)
	for i := 0; err == nil && i < len(u.Hops); i++ {
		hop := &u.Hops[i]
		hop.Plugins = running.Following(asRunning(hop.Cluster, u.Live.Cluster))
		err = preparePlugins(ctx, hop.Cluster, hop.Plugins)
	}
	return err
}

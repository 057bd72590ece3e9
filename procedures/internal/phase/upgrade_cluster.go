package phase

import (
	"context"
	"errors"
	"slices"
	"time"

	"installer/internal/cluster"
	"installer/internal/component/kubeadm"
	"installer/internal/component/settings"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/kube"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

// SetGatesAndFlags prepares the cluster's stored configuration for a hop.
func SetGatesAndFlags(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	var changes []engine.Change
	for _, setting := range hop.Settings {
		op := map[byte]engine.Op{'+': engine.Add, '-': engine.Delete}[setting[0]]
		changes = append(changes, engine.Change{Op: op, Kind: "setting", Name: setting[2:]})
	}
	return u.Add(named("gates and flags for", hop), "", settings.Prepare(u.API, hop.Cluster), last).Foreseeing(changes...)
}

// KubeadmUpgradeApply has kubeadm do the cluster-wide part: its stored configuration, RBAC, CoreDNS and kube-proxy.
func KubeadmUpgradeApply(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	h := u.Members[0]
	due := func(ctx context.Context) (bool, error) {
		journal, err := operation.ReadJournal(ctx, u.Cluster)
		return !journal.IsAt(hop.Version) || !journal.Applied, err
	}
	change := engine.Change{Kind: "cluster", Name: hop.Name, Summary: "move to " + hop.Version.String()}
	apply := resource.When(due, change, func(ctx context.Context) error {
		if err := promote(ctx, h, hop, layout.Kubeadm); err != nil {
			return err
		}
		// Drains and add-on rollouts need the restarted controller-manager and scheduler to have taken over.
		err := u.WithAPI(ctx, func(c *kube.Client) error {
			if err := c.AwaitLeaders(ctx, 2*time.Minute); err != nil {
				return err
			}
			return c.AwaitAPIServers(ctx, 3*time.Minute)
		})
		if err != nil {
			return err
		}
		if err := keepingAddons(ctx, u.Cluster, kubeadm.UpgradeApply(ctx, h, hop.Cluster)); err != nil {
			return err
		}
		return operation.UpdateJournal(ctx, u.Cluster, func(journal *operation.Journal) { journal.Applied = true })
	})
	if last = u.Add(named("kubeadm upgrade apply", hop), "", apply, last); u.Live.Note(settings.CoreDNSNote) == "" {
		return last
	}
	// kubeadm has written the Deployment anew, without what was last applied of services.coredns.
	return u.Add(named("CoreDNS after kubeadm", hop), "", settings.CoreDNS(u.API, nil), last).Foreseeing()
}

// keepingAddons follows a kubeadm that may have replaced CoreDNS and kube-proxy, even if it then failed.
func keepingAddons(ctx context.Context, c *cluster.Cluster, failure error) error {
	restore := func(client *kube.Client) error { return settings.RestoreAddons(ctx, client) }
	return errors.Join(failure, c.WithAPI(ctx, restore))
}

// UpgradePlugins moves the plugins whose pinned version changes with a hop.
func UpgradePlugins(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	for _, plugin := range hop.Plugins.Installs() {
		last = u.Add(named("plugin "+plugin.Name+" for", hop), "", plugin.Action, last)
		// The objects can be compared only in the next hop, and only if today's API takes them.
		last.Forecast = func(ctx context.Context) ([]engine.Change, error) {
			if hop.Version == u.Hops[0].Version {
				if changes, err := plugin.Action.Check(ctx); err == nil || diag.IsRefusal(err) {
					return changes, err
				}
			}
			return []engine.Change{{Kind: "plugin", Name: plugin.Name, Summary: named("move to its version for", hop)}}, nil
		}
	}
	return last
}

// EndHop waits for the add-ons that kubeadm has upgraded, and moves the journal on.
func EndHop(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	i := slices.IndexFunc(u.Hops, func(other observe.Hop) bool { return other.Version == hop.Version })
	timeout := 5*time.Minute + time.Duration(len(u.Live.Nodes))*10*time.Second
	return u.Add(named("add-ons", hop), "", recordHops(u, u.Hops[i+1:], func(ctx context.Context) error {
		if err := u.WithAPI(ctx, func(c *kube.Client) error { return awaitAddons(ctx, c, timeout) }); err != nil {
			return err
		}
		// kubeadm may have stored a newer API version, which has fields for skipped add-ons.
		return engine.Converge(ctx, settings.Prepare(u.API, hop.Cluster))
	}), last)
}

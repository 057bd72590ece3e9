package phase

import (
	"context"
	"errors"
	"strings"
	"time"

	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/engine"
	"installer/internal/preflight"
	"installer/procedures/internal/observe"
)

// readyEtcdFor asks the members themselves, just before a hop.
func readyEtcdFor(ctx context.Context, seen *observe.Upgrade, hop observe.Hop) error {
	if seen.Live.Cluster.ExternalEtcd() {
		return nil
	}
	next, err := etcdOf(ctx, seen, hop)
	if err != nil {
		return err
	}
	var members etcd.Cluster
	err = engine.Await(ctx, "etcd to be healthy", time.Minute, func(ctx context.Context) (err error) {
		if members, err = etcd.Survey(ctx, seen.MemberControlPlanes()); err != nil {
			return err
		}
		if problems := members.Problems(); len(problems) > 0 {
			return errors.New(strings.Join(problems, "; "))
		}
		_, err = preflight.EtcdAfter(preflight.OldestEtcd(members), next, hop.Version)
		return engine.Final(err)
	})
	if err != nil || len(members.Members) == 1 {
		return err
	}
	for _, m := range members.Members {
		if m.Host != nil && controlplane.LaterSeries(next, m.Version) {
			if err := etcd.ForceRaftSnapshot(ctx, m.Host, controlplane.EtcdData(seen.Manifests[m.Host.Name])); err != nil {
				return err
			}
		}
	}
	return nil
}

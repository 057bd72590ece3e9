package phase

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
)

// RewriteSecrets stores every Secret with the new key, and then looks in etcd for any that is not.
func RewriteSecrets(r *Rotation) {
	r.then("Secrets", &engine.Task{
		Change: engine.Change{Kind: "Secrets", Name: "in all namespaces", Summary: "store again, with the new key"},
		Do: func(ctx context.Context) error {
			return r.WithAPI(ctx, func(client *kube.Client) error { return client.RewriteSecrets(ctx) })
		},
		Verify: func(ctx context.Context) error {
			h := r.ControlPlanes()[0]
			manifests, err := controlplane.Live(ctx, h)
			if err != nil {
				return err
			}
			store := etcd.Store{Host: h, External: r.Inventory.ExternalEtcd()}
			return r.Keys.RequireRewritten(ctx, store, manifests[controlplane.APIServer].EtcdPrefix())
		},
	})
}

// PurgeOldSecrets takes the Secrets' earlier versions, which the old key still opens, out of etcd's database.
func PurgeOldSecrets(r *Rotation) {
	if r.Live.Cluster.ExternalEtcd() {
		r.then("history", notice("the old key opens earlier versions of the Secrets until you defragment the external etcd"))
		return
	}
	r.then("history", compact(r.ControlPlanes()[0]))
	r.roll("defragment", r.order.Sort(cluster.Members(r.With(inventory.ControlPlane))), defragmented,
		func(h *host.Host) engine.Action { return defragment(r.rollout, h, defragmented) })
}

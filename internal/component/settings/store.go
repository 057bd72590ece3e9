package settings

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/resource"
)

// Store keeps the kubeadm and kubelet configurations that joining nodes and upgrades read.
func Store(api API, inv *inventory.Cluster, takeover *Takeover) engine.Action {
	return withStored(api, func(client *kube.Client, stored Stored) engine.Action {
		cluster, _ := stored.After(takeover).Wanted(inv)
		previous := stored.applied[kubeletEntry.configMap]
		kubelet := overlay.MergeOver(cluster.KubeletDefaults(), stored.Kubelet, previous, kubeadmconfig.Kubelet(inv))
		return engine.Sequence{
			resource.If(takeover != nil && !stored.Inherited, noteInherited(client)),
			write(client, clusterEntry, stored.Cluster.Text(), cluster.Text()),
			write(client, kubeletEntry, overlay.Text(stored.Kubelet), overlay.Text(kubelet)),
			remember(client, stored, clusterEntry, kubeadmconfig.FromInventory(inv).Document),
			remember(client, stored, kubeletEntry, kubeadmconfig.Kubelet(inv)),
		}
	})
}

// Prepare gives the stored kubeadm configuration the gates and flags that target's version needs, and nothing else.
func Prepare(api API, target *inventory.Cluster) engine.Action {
	return withStored(api, func(client *kube.Client, stored Stored) engine.Action {
		prepared, _ := stored.Cluster.PreparedFor(target)
		return write(client, clusterEntry, stored.Cluster.Text(), prepared.Text())
	})
}

// SetEtcdTag gives the stored kubeadm configuration a tag for etcd's image, or none if it is empty.
func SetEtcdTag(api API, tag string) engine.Action {
	return withStored(api, func(client *kube.Client, stored Stored) engine.Action {
		changed := stored.Cluster.Copy()
		if overlay.Set(changed.Document, nil, "etcd", "local", "imageTag"); tag != "" {
			overlay.Set(changed.Document, tag, "etcd", "local", "imageTag")
		}
		return write(client, clusterEntry, stored.Cluster.Text(), changed.Text())
	})
}

// withStored reads the settings anew for each check, so what build finds due ends once it is stored.
func withStored(api API, build func(*kube.Client, Stored) engine.Action) engine.Action {
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		client, err := api(ctx)
		if err != nil {
			return nil, err
		}
		stored, err := Read(ctx, client)
		if err != nil {
			return nil, err
		}
		return build(client, stored), nil
	})
}

func write(client *kube.Client, e entry, before, after string) engine.Action {
	change := configMapChange(e.configMap, before, after)
	return resource.If(before != after, resource.Due(change, func(ctx context.Context) error {
		return edit(ctx, client, e.configMap, func(configMap *corev1.ConfigMap) { configMap.Data[e.key] = after })
	}))
}

func remember(client *kube.Client, stored Stored, e entry, applied overlay.Document) engine.Action {
	stale := overlay.Text(stored.applied[e.configMap]) != overlay.Text(applied)
	change := engine.Change{Kind: "record", Name: e.configMap, Quiet: true}
	return resource.If(stale, resource.Due(change, func(ctx context.Context) error {
		return record(ctx, client, map[entry]overlay.Document{e: applied})
	}))
}

func configMapChange(name, before, after string) engine.Change {
	return engine.Change{Kind: "ConfigMap", Name: "kube-system/" + name, Before: before, After: after}
}

// revert puts an add-on's old configuration back if a change has failed, unless the run is being stopped.
func revert(ctx context.Context, addon string, failure error, putBack func() error) error {
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	engine.Note(ctx, "putting back the old configuration of %s", addon)
	if err := putBack(); err != nil {
		return fmt.Errorf("%w\nputting the old configuration back failed too: %w", failure, err)
	}
	return resource.Reverted{Cause: failure}
}

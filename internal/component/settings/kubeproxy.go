package settings

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/resource"
)

// previousAnnotation holds kube-proxy's old configuration until all its pods run with the new one.
const previousAnnotation = "installer/previous-config"

// KubeProxy keeps kube-proxy's configuration, and restarts its pods one node at a time when that changes.
func KubeProxy(api API, inv *inventory.Cluster) engine.Action {
	return withStored(api, func(client *kube.Client, stored Stored) engine.Action {
		if len(stored.KubeProxy) == 0 {
			return engine.Sequence{}
		}
		asked := kubeadmconfig.KubeProxy(inv)
		applied := stored.applied[proxyName]
		merged := overlay.MergeOver(stored.Cluster.KubeProxyDefaults(), stored.KubeProxy, applied, asked)
		if overlay.Same(catalog.ComponentDefaults(proxyName), stored.KubeProxy, merged) {
			merged = stored.KubeProxy
		}
		cidr, pods := overlay.Get[string](merged, "clusterCIDR"), stored.Cluster.Get("networking", "podSubnet")
		if cidr != "" && cidr != stored.KubeProxy["clusterCIDR"] && !covers(cidr, pods) {
			return resource.Refused("kube-proxy's clusterCIDR %s must cover the cluster's podSubnet, %s", cidr, pods)
		}
		before, after := overlay.Text(stored.KubeProxy), overlay.Text(merged)
		roll := resource.Later(func(ctx context.Context) (engine.Action, error) {
			configMap, err := configMaps(client).Get(ctx, proxyName, metav1.GetOptions{})
			if err != nil {
				return nil, err
			}
			change := configMapChange(proxyName, before, after)
			change.Restarts = []string{proxyName}
			previous, unfinished := configMap.Annotations[previousAnnotation]
			if !unfinished {
				previous = before
			}
			timeout := 2*time.Minute + time.Duration(len(inv.Nodes))*15*time.Second
			return resource.If(unfinished || before != after, resource.Due(change, func(ctx context.Context) error {
				return replaceKubeProxy(ctx, client, previous, after, timeout)
			})), nil
		})
		return engine.Sequence{roll, remember(client, stored, kubeProxyEntry, asked)}
	})
}

func covers(outer, inner string) bool {
	return !slices.ContainsFunc(inventory.Subnets(inner), func(subnet netip.Prefix) bool {
		return !slices.ContainsFunc(inventory.Subnets(outer), func(wider netip.Prefix) bool {
			return wider.Contains(subnet.Addr()) && wider.Bits() <= subnet.Bits()
		})
	})
}

func replaceKubeProxy(ctx context.Context, client *kube.Client, previous, wanted string, timeout time.Duration) error {
	roll := func(config string) error {
		err := edit(ctx, client, proxyName, func(configMap *corev1.ConfigMap) {
			metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, previousAnnotation, previous)
			configMap.Data[kubeProxyEntry.key] = config
		})
		if err != nil {
			return err
		}
		if err := restartKubeProxy(ctx, client, timeout); err != nil {
			return err
		}
		return edit(ctx, client, proxyName, func(live *corev1.ConfigMap) { delete(live.Annotations, previousAnnotation) })
	}
	return revert(ctx, proxyName, roll(wanted), func() error { return roll(previous) })
}

func restartKubeProxy(ctx context.Context, client *kube.Client, timeout time.Duration) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	down := len(slices.DeleteFunc(nodes.Items, func(node corev1.Node) bool { return kube.Ready(&node) }))
	// Nodes that are down would use up the one slot. And as kube-proxy has no readiness probe, only minReadySeconds
	// keeps one that exits at once from spreading to every node.
	const slots = `"updateStrategy":{"rollingUpdate":{"maxUnavailable":%d}}`
	if err := patchKubeProxy(ctx, client, fmt.Sprintf(slots, 1+down)+`,"minReadySeconds":5,`+restarted()); err != nil {
		return err
	}
	if err := client.AwaitDaemonSet(ctx, metav1.NamespaceSystem, proxyName, timeout); err != nil {
		return err
	}
	return patchKubeProxy(ctx, client, fmt.Sprintf(slots, 1)) // as kubeadm leaves it after every upgrade
}

func patchKubeProxy(ctx context.Context, client *kube.Client, spec string) error {
	sets, body := client.AppsV1().DaemonSets(metav1.NamespaceSystem), []byte(`{"spec":{`+spec+`}}`)
	_, err := sets.Patch(ctx, proxyName, types.StrategicMergePatchType, body, metav1.PatchOptions{})
	return err
}

// restarted is the part of a spec that replaces every pod.
func restarted() string {
	const template = `"template":{"metadata":{"annotations":{"installer/restarted":%q}}}`
	return fmt.Sprintf(template, time.Now().Format(time.RFC3339Nano))
}

package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
	"installer/internal/kube"
	"installer/internal/resource"
)

// addonsNote is in the record during an upgrade, since kubeadm replaces CoreDNS and kube-proxy whole.
const addonsNote = "addons-before-upgrade"

const proxyName, proxyKubeconfigKey = "kube-proxy", "kubeconfig.conf"

// savedAddons holds an add-on only if somebody has edited it. One that is all kubeadm's follows kubeadm.
type savedAddons struct {
	DNS   *appsv1.DeploymentSpec `json:"dns,omitempty"`
	Proxy *appsv1.DaemonSetSpec  `json:"proxy,omitempty"`
	// DNSFiles are the ConfigMap's files beside the Corefile, which kubeadm drops when it migrates that.
	DNSFiles map[string]string `json:"dnsFiles,omitempty"`
	// ProxyKubeconfig may name a proxy on each node, and kubeadm would put the cluster's endpoint in its place.
	ProxyKubeconfig string `json:"proxyKubeconfig,omitempty"`
}

func edited(meta metav1.ObjectMeta) bool {
	return len(meta.ManagedFields) == 0 || slices.ContainsFunc(meta.ManagedFields, func(m metav1.ManagedFieldsEntry) bool {
		return m.Subresource == "" && m.Manager != "kubeadm" && m.Manager != "kube-controller-manager"
	})
}

// SaveAddons notes the add-ons as they are before an upgrade.
func SaveAddons(ctx context.Context, client *kube.Client) error {
	var saved savedAddons
	deployment, dnsErr := client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, dnsName, metav1.GetOptions{})
	if dnsErr == nil && edited(deployment.ObjectMeta) {
		saved.DNS = &deployment.Spec
	}
	set, proxyErr := client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, proxyName, metav1.GetOptions{})
	if proxyErr == nil && edited(set.ObjectMeta) {
		saved.Proxy = &set.Spec
	}
	files, filesErr := configMaps(client).Get(ctx, dnsName, metav1.GetOptions{})
	if filesErr == nil {
		saved.DNSFiles = files.Data
		delete(saved.DNSFiles, corefileKey)
	}
	config, configErr := configMaps(client).Get(ctx, proxyName, metav1.GetOptions{})
	if configErr == nil && edited(config.ObjectMeta) {
		saved.ProxyKubeconfig = config.Data[proxyKubeconfigKey]
	}
	failures := slices.DeleteFunc([]error{dnsErr, proxyErr, filesErr, configErr}, apierrors.IsNotFound)
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("reading the add-ons: %w", err)
	}
	return SetNote(ctx, client, addonsNote, jsonText(saved))
}

// ForgetAddons ends what SaveAddons began.
func ForgetAddons(api API) engine.Action {
	return withStored(api, func(client *kube.Client, stored Stored) engine.Action {
		change := engine.Change{Kind: "record", Name: addonsNote, Quiet: true}
		return resource.If(stored.Note(addonsNote) != "", resource.Due(change, func(ctx context.Context) error {
			return SetNote(ctx, client, addonsNote, "")
		}))
	})
}

// RestoreAddons gives the add-ons back all that SaveAddons noted, but for the images and the number of replicas.
func RestoreAddons(ctx context.Context, client *kube.Client) error {
	stored, err := Read(ctx, client)
	if err != nil || stored.Note(addonsNote) == "" {
		return err
	}
	var saved savedAddons
	if err := json.Unmarshal([]byte(stored.Note(addonsNote)), &saved); err != nil {
		return fmt.Errorf("reading %s in kube-system/%s: %w", addonsNote, recordName, err)
	}
	if len(saved.DNSFiles) > 0 {
		err := edit(ctx, client, dnsName, func(live *corev1.ConfigMap) {
			maps.Copy(saved.DNSFiles, live.Data)
			live.Data = saved.DNSFiles
		})
		if err != nil {
			return err
		}
	}
	if saved.DNS != nil {
		deployments := client.AppsV1().Deployments(metav1.NamespaceSystem)
		err = kube.Update(ctx, deployments, dnsName, func(live *appsv1.Deployment) (bool, error) {
			saved.DNS.Replicas = live.Spec.Replicas
			takeImages(&saved.DNS.Template, live.Spec.Template)
			return replace(&live.Spec, *saved.DNS), nil
		})
	}
	if saved.Proxy != nil && err == nil {
		sets := client.AppsV1().DaemonSets(metav1.NamespaceSystem)
		err = kube.Update(ctx, sets, proxyName, func(live *appsv1.DaemonSet) (bool, error) {
			takeImages(&saved.Proxy.Template, live.Spec.Template)
			return replace(&live.Spec, *saved.Proxy), nil
		})
	}
	if saved.ProxyKubeconfig == "" || err != nil {
		return err
	}
	return restoreProxyKubeconfig(ctx, client, saved.ProxyKubeconfig)
}

// restoreProxyKubeconfig also starts kube-proxy's rollout over, since its first new pods have read kubeadm's.
func restoreProxyKubeconfig(ctx context.Context, client *kube.Client, kubeconfig string) error {
	live, err := configMaps(client).Get(ctx, proxyName, metav1.GetOptions{})
	if err != nil || live.Data[proxyKubeconfigKey] == kubeconfig {
		return err
	}
	err = edit(ctx, client, proxyName, func(live *corev1.ConfigMap) { live.Data[proxyKubeconfigKey] = kubeconfig })
	if err != nil {
		return err
	}
	return patchKubeProxy(ctx, client, restarted())
}

func takeImages(into *corev1.PodTemplateSpec, from corev1.PodTemplateSpec) {
	for _, upgraded := range from.Spec.Containers {
		for i, container := range into.Spec.Containers {
			if container.Name == upgraded.Name {
				into.Spec.Containers[i].Image = upgraded.Image
			}
		}
	}
}

// replace reports whether that has changed the spec.
func replace[T any](spec *T, with T) bool {
	differs := !equality.Semantic.DeepEqual(*spec, with)
	*spec = with
	return differs
}

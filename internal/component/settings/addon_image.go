package settings

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"installer/internal/kube"
)

// AddonContainer returns the container that runs coredns or kube-proxy.
func AddonContainer(ctx context.Context, client *kube.Client, addon string) (corev1.Container, error) {
	var pod corev1.PodSpec
	if addon == dnsName {
		deployment, err := client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, addon, metav1.GetOptions{})
		if err != nil {
			return corev1.Container{}, err
		}
		pod = deployment.Spec.Template.Spec
	} else {
		set, err := client.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, addon, metav1.GetOptions{})
		if err != nil {
			return corev1.Container{}, err
		}
		pod = set.Spec.Template.Spec
	}
	for _, container := range pod.Containers { // a sidecar may come first
		if container.Name == addon {
			return container, nil
		}
	}
	return pod.Containers[0], nil
}

// SetAddonImage changes the image of one container of coredns or kube-proxy.
func SetAddonImage(ctx context.Context, client *kube.Client, addon, container, image string) error {
	template := fmt.Sprintf(`"template":{"spec":{"containers":[{"name":%q,"image":%q}]}}`, container, image)
	if addon != dnsName {
		return patchKubeProxy(ctx, client, template)
	}
	deployments, body := client.AppsV1().Deployments(metav1.NamespaceSystem), []byte(`{"spec":{`+template+`}}`)
	_, err := deployments.Patch(ctx, addon, types.StrategicMergePatchType, body, metav1.PatchOptions{})
	return err
}

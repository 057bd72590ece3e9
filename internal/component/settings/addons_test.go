package settings

import (
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"installer/internal/kube"
)

func TestEditedAddonsSurviveKubeadm(t *testing.T) {
	for manager, kept := range map[string]bool{"kubectl-patch": true, "kubeadm": false} {
		named := func(name string) metav1.ObjectMeta {
			return metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}
		}
		deployment := func(image string) *appsv1.Deployment {
			d := &appsv1.Deployment{ObjectMeta: named(dnsName)}
			d.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: manager}}
			d.Spec.Template.Spec.Containers = []corev1.Container{{Name: dnsName, Image: image}}
			return d
		}
		before := deployment("old")
		before.Spec.Template.Spec.NodeSelector, before.Spec.Template.Spec.Volumes = map[string]string{"dns": "yes"}, []corev1.Volume{{Name: "zones"}}
		clientset := fake.NewSimpleClientset(before,
			&corev1.ConfigMap{ObjectMeta: named(dnsName), Data: map[string]string{corefileKey: "old", hostsKey: "mine"}},
			&corev1.ConfigMap{ObjectMeta: named("kubeadm-config")})
		client, ctx := &kube.Client{Interface: clientset}, t.Context()
		deployments, configMaps := client.AppsV1().Deployments(metav1.NamespaceSystem), client.CoreV1().ConfigMaps(metav1.NamespaceSystem)

		saveErr := SaveAddons(ctx, client)
		_, deploymentErr := deployments.Update(ctx, deployment("new"), metav1.UpdateOptions{})
		_, filesErr := configMaps.Update(ctx, &corev1.ConfigMap{ObjectMeta: named(dnsName), Data: map[string]string{corefileKey: "new"}}, metav1.UpdateOptions{})
		if err := errors.Join(saveErr, deploymentErr, filesErr, RestoreAddons(ctx, client)); err != nil {
			t.Fatal(err)
		}
		after, _ := deployments.Get(ctx, dnsName, metav1.GetOptions{})
		if pod := after.Spec.Template.Spec; pod.Containers[0].Image != "new" || (len(pod.Volumes)+len(pod.NodeSelector) == 2) != kept {
			t.Errorf("after %s the pod is %+v", manager, pod)
		}
		if files, _ := configMaps.Get(ctx, dnsName, metav1.GetOptions{}); files.Data[corefileKey] != "new" || files.Data[hostsKey] != "mine" {
			t.Errorf("the files are %v", files.Data)
		}
	}
}

package kube

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// rootCA is the ConfigMap in every namespace from which pods get the cluster's CA.
const rootCA = "kube-root-ca.crt"

// hasCredentials reports whether a pod gets the cluster's CA or a token. isToken knows Secrets as NAMESPACE/NAME.
func hasCredentials(pod corev1.Pod, isToken map[string]bool) bool {
	token := func(name string) bool { return isToken[pod.Namespace+"/"+name] }
	inProjection := func(source corev1.VolumeProjection) bool {
		return source.ServiceAccountToken != nil || source.Secret != nil && token(source.Secret.Name) ||
			source.ConfigMap != nil && source.ConfigMap.Name == rootCA
	}
	inVolume := func(v corev1.Volume) bool {
		return v.Projected != nil && slices.ContainsFunc(v.Projected.Sources, inProjection) ||
			v.Secret != nil && token(v.Secret.SecretName) || v.ConfigMap != nil && v.ConfigMap.Name == rootCA
	}
	return slices.ContainsFunc(pod.Spec.Volumes, inVolume) || hasTokenInEnvironment(pod, isToken)
}

func hasTokenInEnvironment(pod corev1.Pod, isToken map[string]bool) bool {
	token := func(name string) bool { return isToken[pod.Namespace+"/"+name] }
	return slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Env, func(e corev1.EnvVar) bool {
			return e.ValueFrom != nil && e.ValueFrom.SecretKeyRef != nil && token(e.ValueFrom.SecretKeyRef.Name)
		}) || slices.ContainsFunc(c.EnvFrom, func(e corev1.EnvFromSource) bool {
			return e.SecretRef != nil && token(e.SecretRef.Name)
		})
	})
}

// TokenSecrets lists the Secrets that hold a service account's token.
func (c *Client) TokenSecrets(ctx context.Context) ([]corev1.Secret, error) {
	list, err := c.CoreV1().Secrets(metav1.NamespaceAll).List(ctx,
		metav1.ListOptions{FieldSelector: "type=" + string(corev1.SecretTypeServiceAccountToken)})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// ReissueTokens empties each token Secret that is not current, which has the controller-manager fill it again.
// Until all are current it returns an error that names one.
func (c *Client) ReissueTokens(ctx context.Context, current func(token string) bool) error {
	secrets, reason := c.TokenSecrets(ctx)
	for _, secret := range secrets {
		token := string(secret.Data[corev1.ServiceAccountTokenKey])
		if current(token) {
			continue
		}
		reason = fmt.Errorf("the Secret %s/%s has no new token yet", secret.Namespace, secret.Name)
		if token == "" {
			continue
		}
		_, err := c.CoreV1().Secrets(secret.Namespace).Patch(ctx, secret.Name, types.MergePatchType,
			[]byte(`{"data":{"token":null}}`), metav1.PatchOptions{})
		if IgnoreNotFound(err) != nil {
			return fmt.Errorf("%w: %w", reason, err)
		}
	}
	return reason
}

// PublishesCA returns an error until the ConfigMaps and token Secrets that pods read have just these CAs.
func (c *Client) PublishesCA(ctx context.Context, authorities string) error {
	namespaces, err := c.CoreV1().Namespaces().List(ctx, metav1.ListOptions{FieldSelector: "status.phase=Active"})
	if err != nil {
		return err
	}
	published, err := c.CoreV1().ConfigMaps(metav1.NamespaceAll).List(ctx,
		metav1.ListOptions{FieldSelector: "metadata.name=" + rootCA})
	if err != nil {
		return err
	}
	secrets, err := c.TokenSecrets(ctx)
	stale := map[string]string{}
	for _, configMap := range published.Items {
		if configMap.Data[corev1.ServiceAccountRootCAKey] != authorities {
			stale[configMap.Namespace] = "ConfigMap " + rootCA
		}
	}
	for _, secret := range secrets {
		if string(secret.Data[corev1.ServiceAccountRootCAKey]) != authorities {
			stale[secret.Namespace] = "Secret " + secret.Name
		}
	}
	for _, namespace := range namespaces.Items {
		if object := stale[namespace.Name]; object != "" {
			return fmt.Errorf("the controller-manager has not updated the %s in %s", object, namespace.Name)
		}
	}
	return err
}

// EditConfigMap changes some entries of a ConfigMap, as far as it has them.
func (c *Client) EditConfigMap(
	ctx context.Context, namespace, name string, edits map[string]func(string) string,
) error {
	return IgnoreNotFound(Update(ctx, c.CoreV1().ConfigMaps(namespace), name, func(live *corev1.ConfigMap) (bool, error) {
		changed := false
		for key, edit := range edits {
			if before, has := live.Data[key]; has {
				live.Data[key] = edit(before)
				changed = changed || live.Data[key] != before
			}
		}
		return changed, nil
	}))
}

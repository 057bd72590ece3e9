package kube

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func TestWhichPodsHaveCredentials(t *testing.T) {
	for spec, want := range map[string]bool{
		"volumes: [{projected: {sources: [{serviceAccountToken: {}}]}}]":             true,
		"volumes: [{projected: {sources: [{configMap: {name: kube-root-ca.crt}}]}}]": true,
		"volumes: [{projected: {sources: [{secret: {name: token}}]}}]":               true,
		"volumes: [{configMap: {name: kube-root-ca.crt}}]":                           true,
		"volumes: [{secret: {secretName: token}}]":                                   true,
		"containers: [{env: [{valueFrom: {secretKeyRef: {name: token}}}]}]":          true,
		"initContainers: [{envFrom: [{secretRef: {name: token}}]}]":                  true,

		"volumes: [{secret: {secretName: elsewhere}}, {configMap: {name: token}}]":   false,
		"containers: [{env: [{value: token}], envFrom: [{secretRef: {name: tls}}]}]": false,
	} {
		pod := corev1.Pod{ObjectMeta: named("web")}
		must(0, yaml.UnmarshalStrict([]byte(spec), &pod.Spec))
		if hasCredentials(pod, map[string]bool{system + "/token": true, "other/elsewhere": true}) != want {
			t.Errorf("%s: want %t", spec, want)
		}
	}
}

func tokenSecret(name, token, ca string) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: named(name), Type: corev1.SecretTypeServiceAccountToken,
		Data: map[string][]byte{"token": []byte(token), "ca.crt": []byte(ca)},
	}
}

func TestOnlyOldTokensAreReissued(t *testing.T) {
	c := newCluster(tokenSecret("stale", "old", "ca"), tokenSecret("fresh", "new", "ca"))
	secrets, current := c.CoreV1().Secrets(system), func(token string) bool { return token == "new" }
	for range 2 {
		wantError(t, c.ReissueTokens(t.Context(), current), "kube-system/stale has no new token yet")
	}
	for name, want := range map[string]string{"stale": "", "fresh": "new"} {
		data := must(secrets.Get(t.Context(), name, metav1.GetOptions{})).Data
		wantList(t, []string{string(data["token"]), string(data["ca.crt"])}, want, "ca")
	}
	must(secrets.Update(t.Context(), tokenSecret("stale", "new", "ca"), metav1.UpdateOptions{}))
	wantError(t, c.ReissueTokens(t.Context(), current), "")
}

func TestPublishesCA(t *testing.T) {
	published := func(namespace, ca string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: rootCA}, Data: map[string]string{"ca.crt": ca}}
	}
	for want, has := range map[string][2]string{
		"": {"both", "both"}, "ConfigMap kube-root-ca.crt in kube-system": {"old", "both"}, "Secret robot in kube-system": {"both", "old"},
	} {
		c := newCluster(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: system}},
			published(system, has[0]), tokenSecret("robot", "token", has[1]), published("not-active", "old"))
		wantError(t, c.PublishesCA(t.Context(), "both"), want)
	}
}

func TestEditConfigMapAddsNothing(t *testing.T) {
	c := newCluster(&corev1.ConfigMap{ObjectMeta: named("info"), Data: map[string]string{"edited": "a", "kept": "b"}})
	for _, name := range []string{"info", "missing"} {
		wantError(t, c.EditConfigMap(t.Context(), system, name, map[string]func(string) string{"edited": strings.ToUpper, "absent": strings.ToUpper}), "")
	}
	all := must(c.CoreV1().ConfigMaps(system).List(t.Context(), metav1.ListOptions{})).Items
	if data := all[0].Data; len(all) != 1 || len(data) != 2 || data["edited"] != "A" || data["kept"] != "b" {
		t.Errorf("got %v", all)
	}
}

package enrichment

import (
	"slices"
	"strings"
	"testing"

	"installer/internal/secret"
)

func TestSecretsAreKnownByTheirNames(t *testing.T) {
	loaded := expect(t, base+`hooks: {pre_kubeadm: ["enrol -p {{ env.PASS }} -n {{ env.N }}"]}
plugins:
  app:
    install: true
    installation: {procedures: [{helm: {chart_path: /app,
	values: {db: {password: 908172}, s3: {secretAccessKey: hidden1}, api_key: hidden2, existingSecret: shown}}}]}
`)
	text, _ := loaded.YAML()
	for value, hidden := range map[string]bool{"hunter2": true, "908172": true, "hidden1": true, "hidden2": true, "shown": false, "50": false} {
		if slices.Contains(loaded.Cluster.Secrets, secret.Value(value)) != hidden || hidden && strings.Contains(string(text), value) {
			t.Errorf("%s: want hidden to be %t", value, hidden)
		}
	}
}

func TestSecretsInFlagsAndBalancersAreNotShown(t *testing.T) {
	text, _ := expect(t, base+`services:
  kubeadm: {etcd: {local: {imageTag: own, extraArgs: {auth-token: hidden1, use-token: "true", name: shown1}}}}
  kubeadm_patches: {etcd: [{groups: [control-plane], patch: {discovery-password: hidden2}}]}
  loadbalancer:
    haproxy: {config: "listen shown2\n  stats auth admin:hidden3\nuserlist a\n  user b insecure-password hidden4\n"}
    keepalived: {config: "vrrp_instance shown3 {\n  authentication {\n    auth_pass hidden5\n  }\n}\n"}
`).YAML()
	if strings.Contains(string(text), "hidden") || strings.Count(string(text), "shown") != 3 || !strings.Contains(string(text), `use-token: "true"`) {
		t.Errorf("got %s", text)
	}
}

func TestASecretInAReadableFileIsAWarning(t *testing.T) {
	got := problems(base + `files: [{path: /etc/app.conf, content: "login {{ env.PASS }}"}]`)
	if len(got) != 1 || !strings.Contains(got.Error(), "warning: holds a secret that every user of the host could read") {
		t.Errorf("got %v", got)
	}
}

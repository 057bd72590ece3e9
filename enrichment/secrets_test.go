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
    installation: {procedures: [{helm: {chart_path: /app, values: {db: {password: 908172}, s3: {secretAccessKey: hidden1}, api_key: hidden2, existingSecret: shown}}}]}
`)
	text, _ := loaded.YAML()
	for value, hidden := range map[string]bool{"hunter2": true, "908172": true, "hidden1": true, "hidden2": true, "shown": false, "50": false} {
		if slices.Contains(loaded.Cluster.Secrets, secret.Value(value)) != hidden || hidden && strings.Contains(string(text), value) {
			t.Errorf("%s: want hidden to be %t", value, hidden)
		}
	}
}

func TestASecretInAReadableFileIsAWarning(t *testing.T) {
	got := problems(base + `files: [{path: /etc/app.conf, content: "login {{ env.PASS }}"}]`)
	if len(got) != 1 || !strings.Contains(got.Error(), "warning: holds a secret that every user of the host could read") {
		t.Errorf("got %v", got)
	}
}

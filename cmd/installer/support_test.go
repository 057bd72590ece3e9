package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"installer/internal/host/hosttest"
)

func TestMain(m *testing.M) {
	fixedDay = "2027-01-02"
	m.Run()
}

func writeInventory(t *testing.T, rest string) {
	t.Chdir(t.TempDir())
	text := "cluster_name: k8s.example.com\nplugins: {routed: {install: true}}\n" +
		"nodes: [{name: cp1, internal_address: 192.0.2.1, connect_to: 127.0.0.1, roles: [control-plane, worker]}]\n" + rest
	hosttest.WantEqual(t, os.WriteFile("cluster.yaml", []byte(text), 0o600), nil)
}

func TestAnEndedVersionIsWarnedOfOnce(t *testing.T) {
	const named = "services: {kubeadm: {kubernetesVersion: v1.34.3}}"
	for _, test := range []struct {
		file, command string
		want          int
	}{
		{named, "validate", 1},
		{named, "bundle list", 1},
		{"", "validate", 0},
		{"", "bundle list", 0},
		{"", "bundle list --from v1.33.4", 1},
	} {
		writeInventory(t, test.file)
		var stdout, stderr bytes.Buffer
		code := run(strings.Fields("installer "+test.command), &stdout, &stderr)
		if got := strings.Count(stderr.String(), "gets no more fixes"); code != 0 || got != test.want {
			t.Errorf("%+v: exit code %d and %d warnings\n%s", test, code, got, &stderr)
		}
	}
}

func TestABundleDoesNotGuessWhereAnUpgradeStarts(t *testing.T) {
	writeInventory(t, "")
	wantExit(t, "bundle list --to v1.36.8", 2, "names no Kubernetes version, so --to needs --from")
}

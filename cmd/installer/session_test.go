package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"installer/internal/host/hosttest"
	"installer/internal/secretfile/gittest"
	"installer/internal/sshtest"
)

// onLoopback moves to a new home folder, with an inventory of three control planes that are SSH servers of this test.
func onLoopback(t *testing.T, options sshtest.Options) []*sshtest.Server {
	home := t.TempDir()
	t.Chdir(home)
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	var servers []*sshtest.Server
	text := "cluster_name: k8s.example.com\ncontrol_plain: {internal: 127.0.0.9}\nnodes:\n"
	for i := 1; i <= 3; i++ {
		server := sshtest.Start(t, options)
		servers = append(servers, server)
		text += fmt.Sprintf("- {name: cp%d, internal_address: 192.0.2.%[1]d, roles: [control-plane], connect_to: 127.0.0.1, connection_port: %d,"+
			" connection_timeout: 1, username: root, keyfile: %q}\n", i, server.Node().ConnectionPort, server.Keyfile)
	}
	hosttest.WantEqual(t, os.WriteFile("cluster.yaml", []byte(text), 0o600), nil)
	return servers
}

func wantExit(t *testing.T, commandLine string, code int, texts ...string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if got := run(strings.Fields("installer "+commandLine), &stdout, &stderr); got != code || stdout.Len() > 0 {
		t.Errorf("%s: exit code %d, want %d and no result\n%s%s", commandLine, got, code, &stdout, &stderr)
	}
	hosttest.WantText(t, stderr.String(), texts...)
}

func TestRefusalsComeBeforeAnyConnection(t *testing.T) {
	if interactive() {
		t.Skip("this needs a process with no terminal")
	}
	servers := onLoopback(t, sshtest.Options{})
	for commandLine, want := range map[string]string{
		"apply":                       "apply asks before it changes anything, and there is no terminal; pass --yes",
		"upgrade --to 1.35":           "there is no terminal; pass --yes",
		"upgrade --yes --to 1.99":     "--to: version 1.99 is not supported; this installer knows Kubernetes 1.29 to ",
		"upgrade --dry-run --to 1.28": "--to: version 1.28 is not supported",
		"upgrade --yes --to latest":   `--to: "latest" is not a Kubernetes version`,
		"upgrade --yes v1.35":         "v1.35",
		"plan -o yaml":                "-o takes text or json",
		"install -c missing.yaml":     "cannot read the inventory",
	} {
		wantExit(t, commandLine, 2, want)
	}

	text, err := os.ReadFile("cluster.yaml")
	hosttest.WantEqual(t, err, nil)
	text = append(text, "services: {kubeadm: {kubernetesVersion: v1.32.3, apiServer: {extraArgs: {cloud-provider: external}}}}\n"...)
	hosttest.WantEqual(t, os.WriteFile("cluster.yaml", text, 0o600), nil)
	wantExit(t, "upgrade --yes --to 1.33.4", 2, "cluster.yaml:7:", "lost the flag --cloud-provider in 1.33")

	for _, server := range servers {
		hosttest.WantEqual(t, server.Connections.Load(), 0)
	}
}

func TestUnknownHostKeysStopTheRun(t *testing.T) {
	_, key := sshtest.NewKey(t)
	servers := onLoopback(t, sshtest.Options{HostKeys: []ssh.Signer{key}})
	wantExit(t, "install", 1, "cp1", "cp2", "cp3", "unknown host key", ssh.FingerprintSHA256(key.PublicKey()), "--accept-new-host-keys")
	for _, server := range servers {
		hosttest.WantEqual(t, server.Logins.Load(), 0)
	}
	if _, err := os.Stat(".ssh/known_hosts"); err == nil {
		t.Error("a key was recorded")
	}
}

func TestUnreachableHostsAreAllNamedAtOnce(t *testing.T) {
	for _, server := range onLoopback(t, sshtest.Options{}) {
		server.SetDown(true)
	}
	for _, commandLine := range []string{"install", "plan --exit-code"} {
		wantExit(t, commandLine, 1, "cp1", "cp2", "cp3", "unreachable")
	}
}

func TestGitIgnoresTheRunsOwnFolder(t *testing.T) {
	for _, server := range onLoopback(t, sshtest.Options{}) {
		server.SetDown(true)
	}
	tree := gittest.In(t, ".")
	wantExit(t, "backup --output -", 1, "unreachable")
	logs, _ := os.ReadDir(".installer/logs")
	hosttest.WantEqual(t, len(logs), 1)
	hosttest.WantEqual(t, tree.Staged(), "cluster.yaml")
}

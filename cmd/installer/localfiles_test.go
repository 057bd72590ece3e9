package main

import (
	"io"
	"os"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/sshtest"
)

func TestLocalFilesAreCheckedBeforeConnecting(t *testing.T) {
	onLoopback(t, sshtest.Options{})
	wantExit(t, "install --kubeconfig .", 2, "--kubeconfig: . is not a regular file")
	wantExit(t, "install --kubeconfig cluster.yaml", 2, "is not a kubeconfig")
	wantExit(t, "install --kubeconfig new/config", 1, "--accept-new-host-keys", "!--kubeconfig")

	text, _ := os.ReadFile("cluster.yaml")
	text = append(text, "- {name: lb, internal_address: 192.0.2.4, connect_to: 127.0.0.4, roles: [balancer]}\n"+
		"services: {loadbalancer: {haproxy: {config_file: absent.cfg}}}\n"...)
	hosttest.WantEqual(t, os.WriteFile("cluster.yaml", text, 0o600), nil)
	wantExit(t, "install", 2, "services.loadbalancer.haproxy.config_file", "absent.cfg")
	wantExit(t, "validate", 2, "services.loadbalancer.haproxy.config_file", "absent.cfg does not exist")
	hosttest.WantEqual(t, run([]string{"installer", "config"}, io.Discard, io.Discard), 0)
}

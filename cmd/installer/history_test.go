package main

import (
	"os"
	"strings"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/sshtest"
)

func TestHistoryLogsInToNoWorker(t *testing.T) {
	servers := onLoopback(t, sshtest.Options{})
	text, err := os.ReadFile("cluster.yaml")
	hosttest.WantEqual(t, err, nil)
	changed := strings.Replace(string(text), "[control-plane]", "[worker]", 1)
	hosttest.WantEqual(t, os.WriteFile("cluster.yaml", []byte(changed), 0o600), nil)
	wantExit(t, "history", 1, "unknown host key", "!cp1")
	for i, server := range servers {
		hosttest.WantEqual(t, server.Connections.Load() > 0, i > 0)
	}
}

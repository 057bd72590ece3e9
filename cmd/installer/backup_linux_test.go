package main

import (
	"os"
	"strings"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/sshtest"
)

func TestABackupIsNotWrittenToATerminal(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0) // a new one, of this test's own
	if err != nil {
		t.Skip(err)
	}
	defer terminal.Close()
	servers := onLoopback(t, sshtest.Options{})
	var stderr strings.Builder
	hosttest.WantEqual(t, run(strings.Fields("installer backup --output -"), terminal, &stderr), 2)
	hosttest.WantText(t, stderr.String(), "not written to a terminal")
	hosttest.WantEqual(t, servers[0].Connections.Load(), 0)
}

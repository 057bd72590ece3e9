//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"installer/internal/component/kubeadm"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/remote"
)

// storedBy returns what a cluster may hold: our text, that text with kubeadm's defaults, and kubeadm's defaults alone.
func storedBy(t *testing.T, program string, inv *inventory.Cluster) []kubeadmconfig.Cluster {
	ours := kubeadmconfig.FromInventory(inv)
	stored := []kubeadmconfig.Cluster{ours}
	for _, args := range [][]string{
		{program, "config", "migrate", "--old-config", writeTemporary(t, kubeadmconfig.Phase(ours, inv.Nodes[0]))},
		{program, "config", "print", "init-defaults"},
	} {
		output, err := offline(t, args...).Output()
		documents := strings.Split(string(output), "\n---\n")
		last := documents[len(documents)-1]
		if err != nil || !strings.Contains(last, "kind: ClusterConfiguration") {
			t.Fatalf("%q: %v\n%s", args, err, output)
		}
		config, err := kubeadmconfig.ParseCluster(last)
		hosttest.WantEqual(t, err, nil)
		stored = append(stored, config)
	}
	return stored
}

// checkStored runs an upgrade's check of the configuration with a real kubeadm.
func checkStored(t *testing.T, program string, hop *inventory.Cluster, stored []kubeadmconfig.Cluster) {
	h := host.New(hop.Nodes[0], offlineConn{t: t})
	var config kubeadmconfig.Cluster
	for _, config = range stored {
		config, _ = config.PreparedFor(hop)
		config = config.At(hop.Version)
		hosttest.WantEqual(t, kubeadm.RequireKnownFields(t.Context(), h, program, config), nil)
	}
	config.Document["noSuchField"] = true
	hosttest.WantError(t, kubeadm.RequireKnownFields(t.Context(), h, program, config), `unknown field "noSuchField"`)
}

// offlineConn runs commands on this machine, with no network.
type offlineConn struct {
	remote.Conn
	t *testing.T
}

func (c offlineConn) Run(_ context.Context, cmd remote.Cmd) ([]byte, error) {
	process := offline(c.t, cmd.Args...)
	process.Stdin = bytes.NewReader(cmd.Stdin)
	return process.Output()
}

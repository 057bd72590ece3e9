package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"installer/internal/backup"
	"installer/internal/host/hosttest"
	"installer/internal/kubeconfig"
	"installer/internal/layout"
	"installer/internal/pki"
	"installer/tests/sim"
)

// onSimulatedCluster moves to a new folder with the inventory of an installed cluster, and returns both.
func onSimulatedCluster(t *testing.T) (*sim.World, string) {
	folder, world := t.TempDir(), sim.New("cp1")
	t.Cleanup(world.Close)
	t.Chdir(folder)
	t.Setenv("HOME", folder)
	t.Setenv("SSH_AUTH_SOCK", "")
	world.SetTimes(sim.Times{})
	hosttest.WantEqual(t, world.ListenSSH(folder, 0), nil)
	inventory := world.Inventory("v1.31.4")
	hosttest.WantEqual(t, os.WriteFile("cluster.yaml", []byte(inventory), 0o600), nil)
	succeed(t, "install")
	return world, inventory
}

func succeed(t *testing.T, commandLine string) []byte {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if code := run(strings.Fields("installer "+commandLine), &stdout, &stderr); code != 0 {
		t.Fatalf("%s: exit code %d\n%s", commandLine, code, &stderr)
	}
	return stdout.Bytes()
}

func TestCommandsOnACluster(t *testing.T) {
	world, inventory := onSimulatedCluster(t)

	t.Run("a backup to standard output is only the archive", func(t *testing.T) {
		hosttest.WantEqual(t, os.WriteFile("piped", succeed(t, "backup --output - -o json"), 0o600), nil)
		archive, err := backup.Open("piped")
		if err != nil {
			t.Fatal(err)
		}
		archive.Close()
		if _, err := os.Stat("-"); err == nil {
			t.Error("there is a file called -")
		}
	})

	t.Run("another CA than the kubeconfig's is refused", func(t *testing.T) {
		succeed(t, "reset --dry-run")
		other := []byte("another cluster's")
		admin := kubeconfig.Credentials{CA: other, Certificate: other, Key: other}.AdminConf()
		hosttest.WantEqual(t, kubeconfig.Merge("kubeconfig", "sim.invalid", admin, "", ""), nil)
		for _, command := range []string{
			"plan", "apply --yes", "reset --yes", "upgrade --yes --to 1.32.3", "reboot --yes", "remove-node --yes cp1",
			"rotate ca --yes", "rotate encryption-key --yes", "etcd defrag --yes", "etcd recover --yes",
		} {
			wantExit(t, command, 2, "their CAs differ", "config delete-cluster sim.invalid")
		}
		succeed(t, "backup --output -")

		known := memory{"kubeconfig", ".installer/outdated-kubeconfig"}
		known.outdate()
		succeed(t, "reset --dry-run")
		hosttest.WantEqual(t, kubeconfig.Merge("kubeconfig", "sim.invalid", admin, "changed", ""), nil)
		wantExit(t, "reset --dry-run", 2, "their CAs differ")
		hosttest.WantEqual(t, os.Remove("kubeconfig"), nil)
		succeed(t, "reset --dry-run")
	})

	t.Run("a kubeconfig that a rotation has left behind is not", func(t *testing.T) {
		ca := world.Files("cp1", layout.PKI)
		present, other := ca[layout.CA], ca[layout.PKI+"/front-proxy-ca.crt"]
		keep := func(cas string) {
			admin := kubeconfig.Credentials{CA: []byte(cas), Certificate: []byte(cas), Key: []byte(cas)}.AdminConf()
			hosttest.WantEqual(t, kubeconfig.Merge("kubeconfig", "sim.invalid", admin, "", ""), nil)
		}
		keep(other + present) // from the stage that trusts both
		succeed(t, "reset --dry-run")
		keep(other)
		world.WriteFile("cp1", layout.Retired, pki.Retired{}.With(pki.EncryptionKey, pki.CADigest(other)).Text())
		wantExit(t, "reset --dry-run", 2, "their CAs differ")
		world.WriteFile("cp1", layout.Retired, pki.Retired{}.With(pki.CAKey, pki.CADigest(other)).Text())
		succeed(t, "reset --dry-run")
	})

	t.Run("another name is refused", func(t *testing.T) {
		renamed := strings.Replace(inventory, "cluster_name: sim.invalid", "cluster_name: other.invalid", 1)
		hosttest.WantEqual(t, os.WriteFile("other.yaml", []byte(renamed), 0o600), nil)
		for _, command := range []string{
			"backup --output other.tar.gz", "backup --output -", "install", "plan", "apply --yes", "reset --yes",
			"upgrade --yes --to 1.32.3", "reboot --yes", "certs renew --yes",
		} {
			wantExit(t, command+" -c other.yaml", 2, "belongs to the cluster sim.invalid")
		}
	})
}

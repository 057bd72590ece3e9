package sim_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"installer/internal/backup"
	"installer/internal/host/hosttest"
)

func TestAClusterWhoseFileNamesNoVersionStaysWhereItIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, ctx := newOperator(t, "cp1", "w1", "w2"), t.Context()
		// The default version refuses this gate.
		const gate = "    featureGates: {ControlPlaneKubeletLocalMode: true}\n"
		unversioned := func(without ...string) string {
			return strings.Replace(o.Inventory(newVersion, without...), "    kubernetesVersion: "+newVersion+"\n", gate, 1)
		}
		o.write(t, unversioned("w2"))
		hosttest.WantError(t, o.run(ctx, install), "kubeadm removed this gate in 1.36")

		o.write(t, o.Inventory(newVersion, "w2")+gate)
		o.must(t, o.run(ctx, install))
		o.write(t, unversioned("w2"))
		o.must(t, o.plan(ctx))
		o.must(t, o.run(ctx, install))
		o.write(t, unversioned())
		o.must(t, o.run(ctx, apply))
		o.must(t, o.plan(ctx))
		hosttest.WantError(t, o.run(ctx, upgradeTo("")), "the cluster runs "+newVersion+"; name the new version")

		path := filepath.Join(o.folder, "nightly.tar.gz")
		o.must(t, o.run(ctx, backupTo(path)))
		archive, err := backup.Open(path)
		o.must(t, err)
		defer archive.Close()
		hosttest.WantEqual(t, archive.EtcdTag, archive.EtcdVersion+"-0")
		c, err := o.open(ctx)
		o.must(t, err)
		hosttest.WantEqual(t, c.Inventory.Version.String(), newVersion)
		hosttest.WantEqual(t, c.Inventory.Plugins.Calico.Version, "v3.30.7")
		live, err := c.ReadLive(ctx)
		o.must(t, err)
		hosttest.WantEqual(t, live.Nodes["w2"].Status.NodeInfo.KubeletVersion, newVersion)
		hosttest.WantText(t, o.build(t, restoreFrom(path)).preview, "at Kubernetes "+newVersion)
		text, err := os.ReadFile(o.path())
		o.must(t, err)
		hosttest.WantEqual(t, string(text), unversioned())

		// What the running version lacks stops a change, and nothing that only reads.
		o.write(t, unversioned()+"    encryptionAlgorithm: ECDSA-P384\n")
		hosttest.WantError(t, o.plan(ctx), "kubeadm has ECDSA-P384 from 1.34, and the version is "+newVersion)
		o.must(t, o.run(ctx, backupTo(path)))
	})
}

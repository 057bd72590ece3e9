package sim_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"installer/internal/host/hosttest"
	"installer/internal/importer"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/tests/sim"
)

// imported replaces the operator's file with what import prints.
func (o *operator) imported(t *testing.T) string {
	t.Helper()
	return o.importedThrough(t, "")
}

func (o *operator) importedThrough(t *testing.T, gateway string) string {
	t.Helper()
	logins, err := importer.NewLogins(importer.Options{Target: "admin@cp1", Gateway: gateway})
	o.must(t, err)
	before := o.Files("cp1", "")
	connect := func(ctx context.Context, node inventory.Node) (remote.Conn, error) {
		if strings.Contains(node.Name, ".") { // the simulator knows its hosts only by name
			return nil, remote.ErrUnreachable
		}
		return o.connect(ctx)(ctx, node)
	}
	result, err := importer.Import(t.Context(), logins, func([]inventory.Gateway) importer.Connect { return connect })
	o.must(t, err)
	for path, content := range o.Files("cp1", "") {
		hosttest.WantEqual(t, content, before[path])
	}
	t.Log(result.File)
	o.write(t, result.File)
	return result.File
}

const manySections = `    apiServer: {extraArgs: {event-ttl: 3h}}
  encryption_at_rest: true
  kubeadm_kubelet: {maxPods: 90}
  packages: {install: [unzip]}
  audit: {cluster_policy: {rules: [{level: RequestResponse, resources: [{resources: [configmaps]}]}, {'<<': merge}]}}
values: {site: north}
pools: {edge: {labels: {tier: edge}, taints: ['edge=yes:PreferNoSchedule'], services: {kubeadm_kubelet: {maxPods: 50}}}}
rbac: {pss: {defaults: {enforce: baseline}}}
backups: {schedule: false}
files:
- {path: /etc/site, content: '{{ values.site }} {% raw %}{{ kept }}{% endraw %}', groups: [worker]}
- {path: /etc/motd, source: motd}
- {path: /etc/private, content: the-private-text, permissions: 0600}
`

func TestImportOfOurOwnClusterPlansNothing(t *testing.T) {
	t.Setenv("FILES_2_CONTENT", "the-private-text")
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 3)...)
		motd := filepath.Join(o.folder, "motd")
		o.must(t, os.WriteFile(motd, []byte("welcome\n"), 0o600))
		file := func(without ...string) string {
			return strings.Replace(o.Inventory(oldVersion, without...), "{name: w1,", "{name: w1, pool: edge,", 1) + manySections
		}
		o.write(t, file("w3"))
		o.must(t, o.run(t.Context(), install))
		hosttest.WantText(t, o.imported(t), "{{ env.FILES_2_CONTENT }}", "!the-private-text", "!import_reviewed", "!name: w3")
		o.must(t, o.plan(t.Context()))

		hosttest.WantText(t, o.importedThrough(t, "jump@first.invalid"), "address: first.invalid", "username: jump", "gateway: bastion")
		o.must(t, o.run(t.Context(), apply))
		hosttest.WantText(t, o.importedThrough(t, "bob@first.invalid:2222"), "username: bob", "connection_port: 2222", "!jump")
		hosttest.WantText(t, o.importedThrough(t, "second.invalid"), "address: second.invalid", "!first.invalid", "!jump")

		// Neither install, remove-node nor upgrade may leave the copy behind the cluster.
		o.write(t, file()+"- {path: /etc/later, content: later, nodes: [w3]}\n")
		o.must(t, o.run(t.Context(), install))
		o.must(t, o.run(t.Context(), removeNodes("w2")))
		hosttest.WantText(t, o.imported(t), "/etc/later", "name: w3", "!name: w2", "w2: in the last inventory but not in the cluster")
		o.must(t, o.run(t.Context(), apply)) // the removal's last traces
		o.must(t, o.run(t.Context(), upgrade))
		hosttest.WantText(t, o.imported(t), "kubernetesVersion: "+newVersion)
		o.must(t, o.plan(t.Context()))

		o.must(t, os.Remove(motd))
		hosttest.WantText(t, o.imported(t), "Bring "+motd, "source: "+motd)
		o.must(t, os.WriteFile(motd, []byte("welcome\n"), 0o600))

		o.WriteFile("cp2", layout.Inventory, "values: {missed: a run}\n")
		hosttest.WantText(t, o.imported(t), "cp2 keeps another inventory than cp1")
		hosttest.WantError(t, o.plan(t.Context()), "IMPORT_REVIEWED is not set")

		// As the last release leaves a cluster.
		o.WriteFile("cp1", layout.Inventory, "")
		hosttest.WantText(t, o.imported(t), "cp1 keeps no copy", "cluster_name: sim.invalid", "event-ttl: 3h", "tier: edge")
		hosttest.WantError(t, o.plan(t.Context()), "IMPORT_REVIEWED is not set")
	})
}

package sim_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"installer/internal/catalog"
	"installer/internal/host/hosttest"
	"installer/tests/sim"
)

// agingContainerd is supported with oldVersion, and not with newVersion.
const agingContainerd = "1.7.13"

var archived = catalog.ContainerdArchive("").Version

func onAgingContainerd(t *testing.T, o *operator, more string) {
	o.OfferContainerd(agingContainerd)
	o.write(t, o.Inventory(oldVersion)+more)
	o.must(t, o.run(t.Context(), install))
	hosttest.WantEqual(t, o.Containerds(), agingContainerd)
}

func (o *operator) wantWhole(t *testing.T, version, containerd string) {
	t.Helper()
	o.must(t, o.plan(t.Context()))
	hosttest.WantEqual(t, strings.Join(o.Audit(version), "\n"), "")
	hosttest.WantEqual(t, o.Containerds(), containerd)
}

func TestInterruptedMoveOfContainerd(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 1), run: upgrade, version: newVersion, containerd: archived,
		prepare: func(t *testing.T, o *operator) { onAgingContainerd(t, o, "") },
	}.interrupt(t)
}

func TestInterruptedInstallOfTheArchive(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 1, 1), run: install, version: newVersion, containerd: archived,
		prepare: func(t *testing.T, o *operator) {
			o.OfferContainerd(agingContainerd)
			o.write(t, o.Inventory(newVersion))
		},
	}.interrupt(t)
}

func TestAMoveThatFailsIsUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 1)...)
		onAgingContainerd(t, o, "")
		var preview string
		o.BreakContainerd(archived)
		err := o.run(t.Context(), upgrade.onceBuilt(func(b built) { preview = b.preview }))
		hosttest.WantText(t, preview, "containerd 1.7.13 to "+archived+", in the drain of cp1, cp2, cp3, w1")
		hosttest.WantError(t, err, "failed to create shim task", "put back")
		hosttest.WantEqual(t, o.Containerds(), agingContainerd)

		o.BreakContainerd("")
		o.must(t, o.run(t.Context(), upgrade))
		o.wantWhole(t, newVersion, archived)
	})
}

func TestAChosenContainerdStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 1, 1)...)
		onAgingContainerd(t, o, "  packages: {associations: {containerd: {package_name: [containerd, runc]}}}\n")
		said, err := o.told(t.Context(), upgrade)
		o.must(t, err)
		hosttest.WantText(t, said, "1.7.13 is not one that its maintainers support with Kubernetes 1.31", "associations.containerd chooses it")
		o.wantWhole(t, newVersion, agingContainerd)
	})
}

func TestOnlyANewNodeOrMinorGetsAnotherContainerd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 1, 2)...)
		o.OfferContainerd("1.6.20")
		o.write(t, o.Inventory(oldVersion, "w2")+"  packages: {associations: {containerd: {package_name: [containerd, runc]}}}\n")
		o.must(t, o.run(t.Context(), install))

		o.write(t, o.Inventory(oldVersion, "w2"))
		o.must(t, o.plan(t.Context()))
		said, err := o.told(t.Context(), apply)
		o.must(t, err)
		hosttest.WantText(t, said, "1.6.20 is not one", "the upgrade to the next minor replaces it")
		o.must(t, o.run(t.Context(), upgradeTo("v1.30.4")))
		hosttest.WantEqual(t, o.Containerds(), "1.6.20")

		o.write(t, o.Inventory("v1.30.4"))
		o.must(t, o.run(t.Context(), apply))
		o.wantWhole(t, "v1.30.4", "1.6.20 "+archived)
	})
}

func TestWhatStopsTheArchiveIsFoundBeforeAnyChange(t *testing.T) {
	const oldTLS = `  cri: {containerdConfig: {'plugins."io.containerd.grpc.v1.cri".registry.configs.r.tls': {insecure_skip_verify: true}}}` + "\n"
	for want, c := range map[string]struct{ blocked, settings string }{
		"downloads.containerd":                                 {blocked: "github.com"},
		"no longer has the CRI setting registry.configs.r.tls": {settings: oldTLS},
	} {
		synctest.Test(t, func(t *testing.T) {
			refused := func(o *operator, run procedure) {
				changes, err := o.changesOf(t, run)
				hosttest.WantError(t, err, "preflight", want)
				hosttest.WantEqual(t, fmt.Sprint(changes), "[]")
			}
			o := newOperator(t, sim.Names(1, 1, 1)...)
			o.Block(c.blocked)
			o.OfferContainerd(agingContainerd)
			o.write(t, o.Inventory(newVersion)+c.settings)
			refused(o, install)
			onAgingContainerd(t, o, c.settings)
			refused(o, upgrade)

			const mirrors = `downloads: {containerd: "http://mirror.invalid/c", runc: "http://mirror.invalid/r", `
			o.write(t, strings.Replace(o.Inventory(oldVersion), "downloads: {", mirrors, 1))
			o.must(t, o.run(t.Context(), apply))
			o.must(t, o.run(t.Context(), upgrade))
			o.wantWhole(t, newVersion, archived)
		})
	}
}

//go:build e2e

package e2e

import (
	"strings"

	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/host/hosttest"
)

// The new image needs a package that is not installed, as a kernel does, and the new stuck needs one that does not exist.
var patchPackages = twoVersions("excluded haproxy kubelet other own pinned tool") + `containerd 1.7.20
containerd 1.7.28
image 1.0
image 2.0 image-two-with-a-name-that-is-too-long-for-one-line-of-a-table
image-two-with-a-name-that-is-too-long-for-one-line-of-a-table 2.0
stuck 1.0
stuck 2.0 absent
`

// exercisePatches takes a host through system.Patches. hold holds the package own, and interrupt leaves tool half upgraded.
func (s *sandbox) exercisePatches(pin, release, hold, interrupt string) {
	t, spell := s.t, strings.NewReplacer("@", pin, "~", release).Replace
	var said string
	ctx := engine.WithSink(t.Context(), event.SinkFunc(func(e event.Event) {
		if e.Kind == event.Notice || e.Kind == event.Warning {
			said += e.Message + "\n"
		}
	}))
	patches := func(version string) engine.Action {
		inv := s.inventory(spell("services: {kubeadm: {kubernetesVersion: " + version + "}, packages: {install: ['pinned@1*'], upgrade: {exclude: ['excl*']}}}"))
		return system.Patches(s.node(inv), inv)
	}
	wantPlan := func(action engine.Action, want ...string) []engine.Change {
		t.Helper()
		changes, err := action.Check(ctx)
		s.must(err)
		hosttest.WantEqual(t, strings.Join(hosttest.Describe(changes), "\n"), spell(strings.Join(want, "\n")))
		return changes
	}
	s.converge(spell("install: [containerd@1.7.20, excluded@1.0, haproxy@1.0, image@1.0, kubelet@1.0, other@1.0, own@1.0, pinned@1.0, stuck@1.0, tool@1.0]"))
	s.shell(hold, "")
	s.shell(interrupt, "")

	action := patches("v1.36.8") // which needs containerd 2
	plan := []string{
		"package haproxy 1.0~ to 2.0~", "package image 1.0~ to 2.0~", "package other 1.0~ to 2.0~", "package tool finish the interrupted upgrade",
	}
	changes := wantPlan(action, plan...)
	hosttest.WantEqual(t, strings.Join(changes[0].Restarts, " "), "haproxy")
	hosttest.WantText(t, said, spell("containerd is not upgraded to 1.7.28~: with Kubernetes 1.36"), "keeps back stuck:")

	s.shell(`mv /srv/repo /srv/away`, "")
	wantPlan(action, plan...)
	hosttest.WantError(t, action.Apply(ctx, changes), "Failed to ")
	_, err := patches("v1.36.8").Check(ctx)
	hosttest.WantError(t, err, "Failed to ")
	s.shell(`mv /srv/away /srv/repo`, "")

	s.must(action.Apply(ctx, changes))
	wantPlan(action)
	hosttest.WantText(t, said, spell("haproxy 1.0~ to 2.0~\n"), spell("of-a-table 2.0~ installed\n"), "!stays at")
	wantPlan(patches("v1.36.8"))

	action = patches("v1.31.4")
	s.must(action.Apply(ctx, wantPlan(action, "package containerd 1.7.20~ to 1.7.28~")))
	wantPlan(action)
	s.wantVersions("containerd:1.7.28 excluded:1.0 haproxy:2.0 image-two-with-a-name-that-is-too-long-for-one-line-of-a-table:2.0 image:2.0 " +
		"kubelet:1.0 other:2.0 own:1.0 pinned:1.0 stuck:1.0 tool:2.0")
}

func (s *sandbox) wantReboot(want string) {
	s.t.Helper()
	reason, err := system.NeedsReboot(s.t.Context(), s.host())
	s.must(err)
	hosttest.WantEqual(s.t, reason, want)
}

// wantRebootForKernel installs a kernel whose file is old, as a package's is. A boot settles that, into whichever kernel.
func (s *sandbox) wantRebootForKernel() {
	s.t.Helper()
	s.shell(`rm -f /run/reboot-required; touch -d 2020-01-01 /boot/vmlinuz-99.0`, "")
	s.wantReboot("kernel 99.0 was installed after the last boot")
	s.shell(`echo "btime $(date +%s)" >/tmp/stat; mount --bind /tmp/stat /proc/stat`, "")
	s.wantReboot("")
}

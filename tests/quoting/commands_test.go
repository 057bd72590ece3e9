package quoting_test

import (
	"context"
	"strings"
	"testing"

	"installer/internal/component/kubeadm"
	"installer/internal/component/system"
	"installer/internal/component/userfiles"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// newMachine returns a host on which no text may have run as a command by the end of the test.
func newMachine(t *testing.T) *hosttest.Machine {
	m := hosttest.New(t)
	t.Cleanup(func() { hosttest.WantEqual(t, m.Exists("/escaped"), false) })
	return m
}

func converge(t *testing.T, m *hosttest.Machine, text string, build hosttest.Build) {
	t.Helper()
	if err := m.Try(t.Context(), build); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	if left := m.Plan(build); len(left) > 0 {
		t.Fatalf("%q: changes are left: %q", text, hosttest.Describe(left))
	}
}

func TestArgumentsOfBatchedProbesStayWords(t *testing.T) {
	m := newMachine(t)
	h, probes := m.Host(), map[string]*host.Probe{}
	for _, text := range awkward(100) {
		if !strings.Contains(text, "\x00") {
			probes[text] = h.Probe(remote.Script("print", `printf '%s:%s' $# "$1"`, text))
		}
	}
	for text, probe := range probes {
		if output, err := probe.Read(t.Context()); err != nil || output != "1:"+text {
			t.Errorf("%q arrived as %q, %v", text, output, err)
		}
	}
	hosttest.WantEqual(t, m.Trips(), 1)
}

func TestFilesComeAndGoUnderAnyName(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	accepted(t, `files: [{path: "/srv/f§", content: "c§"}]`, 15, func(inv *inventory.Cluster, text string) {
		m.Write("/srv/f"+text, "the host's own")
		converge(t, m, text, userfiles.New(inv).Place)
		hosttest.WantEqual(t, m.Read("/srv/f"+text), "c"+text)
		converge(t, m, text, func(h *host.Host) engine.Action { return userfiles.Remove(h) })
		hosttest.WantEqual(t, m.Read("/srv/f"+text), "the host's own")
	})
}

func TestAHookReachesItsShellUnchanged(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	accepted(t, `hooks: {pre_kubeadm: ["cat >\"$ROOT/heard\" <<'END'\n§.\nEND"]}`, 15, func(inv *inventory.Cluster, text string) {
		err := m.Try(t.Context(), func(h *host.Host) engine.Action {
			return kubeadm.WithPreHooks(h, inv, kubeadm.OnJoin, &engine.Task{Change: engine.Change{Kind: "node"}, Do: func(context.Context) error { return nil }})
		})
		hosttest.WantEqual(t, err, nil)
		hosttest.WantEqual(t, m.Read("/heard"), text+".\n")
	})
}

func TestASysctlReachesTheKernelAndOneLine(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Write("/proc/sys/kernel/core_pattern", "core\n")
	accepted(t, `services: {sysctl: {kernel.core_pattern: "v§"}}`, 15, func(inv *inventory.Cluster, text string) {
		inv.Services.Sysctl = map[string]inventory.Sysctl{"kernel.core_pattern": inv.Services.Sysctl["kernel.core_pattern"]}
		converge(t, m, text, func(h *host.Host) engine.Action { return system.Sysctl(h, inv) })
		want := strings.Join(strings.Fields("v"+text), " ") + "\n"
		hosttest.WantEqual(t, m.Read("/proc/sys/kernel/core_pattern"), want)
		_, settings, _ := strings.Cut(m.Read("/etc/sysctl.d/zz-installer.conf"), "\n")
		hosttest.WantEqual(t, settings, "kernel.core_pattern = "+want)
	})
}

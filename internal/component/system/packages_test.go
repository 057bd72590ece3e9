package system

import (
	"strings"
	"testing"

	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestOnlyAStockKernelOfRHEL10GetsExtraModules(t *testing.T) {
	h, inv := host.New(inventory.Node{Roles: []inventory.Role{inventory.Worker}}, nil), &inventory.Cluster{}
	for kernel, want := range map[string]string{
		"6.12.0-55.9.1.el10_0.x86_64":    " kernel-modules-extra-6.12.0-55.9.1.el10_0.x86_64",
		"6.12.0-124.el10.aarch64+64k":    " kernel-64k-modules-extra-6.12.0-124.el10.aarch64",
		"6.15.0-1.el10.elrepo.x86_64":    "",
		"5.14.0-427.13.1.el9_4.x86_64":   "",
		"6.12.0-55.9.1.el10_0.x86_64_v2": " kernel-modules-extra-6.12.0-55.9.1.el10_0.x86_64_v2",
	} {
		h.Facts = host.Facts{Family: host.RHEL, Kernel: kernel}
		hosttest.WantEqual(t, strings.Join(nodePackages(h, inv), " "), "container-selinux"+want)
	}
	h.Facts.Kernel, h.Facts.State.KubeletConf = "6.12.0-124.el10.aarch64", true
	inv.Services.Packages.Install.Exclude = []string{"kernel*"}
	hosttest.WantEqual(t, len(nodePackages(h, inv)), 0)
}

func TestARestoreBringsThePolicyOnlyToARebuiltHost(t *testing.T) {
	h, inv := host.New(inventory.Node{Roles: []inventory.Role{inventory.Worker}}, nil), &inventory.Cluster{}
	h.Facts = host.Facts{Family: host.RHEL, State: host.State{Joining: host.Restoring}}
	hosttest.WantEqual(t, strings.Join(nodePackages(h, inv), " "), "container-selinux")
	h.Facts.Programs = []string{"containerd"}
	hosttest.WantEqual(t, len(nodePackages(h, inv)), 0)
}

func TestAnUpgradeLeavesHeldPackagesToPatchOS(t *testing.T) {
	m := hosttest.New(t)
	m.Fake("dpkg-query", `printf 'installed %s 1 amd64\n' containerd socat`)
	inv := &inventory.Cluster{Pools: map[string]inventory.Pool{"gpu": {Services: inventory.PoolServices{
		Packages: inventory.Packages{Upgrade: inventory.PackageChoice{Include: []string{"containerd=2", "kubelet"}}},
	}}}}
	h := m.Host()
	h.Roles, h.Pool = []inventory.Role{inventory.Worker}, "gpu"
	var warnings []string
	ctx := engine.WithSink(t.Context(), event.SinkFunc(func(e event.Event) { warnings = append(warnings, e.Message) }))
	software := Software(h, inv, NewPackages(h, inv, nil), nil)
	for range 2 {
		changes, err := software.Check(ctx)
		hosttest.WantEqual(t, err, nil)
		hosttest.WantEqual(t, len(changes), 0)
	}
	hosttest.WantEqual(t, len(warnings), 1)
	hosttest.WantText(t, warnings[0], "passes over containerd=2, which", "installer patch-os")
}

package system

import (
	"testing"

	"installer/internal/distro"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestExcludesNeverHideTheUsers(t *testing.T) {
	holds := distro.OfRelease("rhel9").Holds
	for own, key := range map[string]string{
		"[commands]\nexcludepkgs = a\n[base]\n# excludepkgs = b\n": "excludepkgs",
		"[base]\nexcludepkgs=a\n":                                  "exclude",
		"[base]\nexcludepkgs=a\nexclude = b\n":                     "",
	} {
		want := own
		if key != "" {
			want = "# BEGIN installer\n[base]\n" + key + " = haproxy runc\n# END installer\n" + own
		}
		got, err := withHolds(own, holds, []string{"haproxy", "runc"})
		hosttest.WantEqual(t, got, want)
		hosttest.WantEqual(t, err == nil, key != "")
		got, _ = withHolds(got, holds, nil)
		hosttest.WantEqual(t, got, own)
	}
}

func TestHoldsComeAndGo(t *testing.T) {
	const automatic, own = "/etc/dnf/automatic.conf", "[commands]\napply_updates = yes\n"
	const upgrades, restarts = "/etc/apt/apt.conf.d/zz-installer-holds", "/etc/needrestart/conf.d/zz-installer.conf"
	m, inv := hosttest.New(t), &inventory.Cluster{}
	m.Node.Roles = []inventory.Role{inventory.Balancer}
	holds := func(h *host.Host) engine.Action { return Holds(h, inv) }

	inv.Services.Packages.Associations = map[string]any{"haproxy": map[string]any{"package_name": "haproxy=2.*"}}
	m.Converge(holds, "file "+upgrades+" create", "file "+restarts+" create")
	hosttest.WantText(t, m.Read(upgrades), `Package-Blacklist:: "haproxy$";`)
	hosttest.WantText(t, m.Read(restarts), `^keepalived\.service$`)
	m.Converge(Release, "file "+upgrades+" remove", "file "+restarts+" remove")

	m.Facts.Family = host.RHEL
	inv.Services.Packages.Associations = map[string]any{"haproxy": map[string]any{"package_name": "haproxy-2*"}}
	m.Converge(holds) // dnf-automatic is not installed
	m.Write(automatic, own)
	m.Shell("chmod 600 " + automatic)
	m.Converge(holds, "file "+automatic+" hold haproxy, keepalived")
	hosttest.WantText(t, m.Read(automatic), "excludepkgs = haproxy keepalived\n", own)
	hosttest.WantEqual(t, m.Mode(automatic), 0o600)
	m.Converge(Release, "file "+automatic+" release the held packages")
	hosttest.WantEqual(t, m.Read(automatic), own)
}

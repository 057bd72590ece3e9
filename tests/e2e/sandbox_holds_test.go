//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

// twoVersions lists packages in the versions 1.0 and 2.0.
func twoVersions(names string) (list string) {
	for name := range strings.FieldsSeq(names) {
		list += name + " 1.0\n" + name + " 2.0\n"
	}
	return list
}

func (s *sandbox) wantVersions(want string) {
	s.t.Helper()
	hosttest.WantEqual(s.t, strings.Join(strings.Fields(s.shell(`cd /usr/share/installer-test; grep -rH . | grep -v ^iproute | sort`, "")), " "), want)
}

func releaseHolds(h *host.Host, _ *inventory.Cluster) engine.Action { return system.Release(h) }

// TestSandboxUnattendedUpgrades runs Debian's unattended-upgrades, and reads needrestart's settings as it does.
func TestSandboxUnattendedUpgrades(t *testing.T) {
	s := newSandbox(t, debianFacts(), "apt-get", "perl")
	s.unpack("unattended-upgrades", "needrestart")
	s.shell(buildDebs, "iproute2 1.0\n"+twoVersions("containerd haproxy haproxy-doc keepalived own runc"))
	s.repositories = "['deb [trusted=yes] file:/srv/repo ./']"
	s.converge("install: [containerd=1.0, haproxy=1.0, haproxy-doc=1.0, keepalived=1.0, own=1.0, runc=1.0]")
	s.shell(`cat >/etc/apt/apt.conf.d/50unattended-upgrades; apt-mark hold keepalived`, `
Unattended-Upgrade::Origins-Pattern { "site=*"; };
Unattended-Upgrade::Package-Blacklist { "own"; };
Unattended-Upgrade::OnlyOnACPower "false";
Unattended-Upgrade::Skip-Updates-On-Metered-Connections "false";`)
	const update = `mkdir -p /var/log/unattended-upgrades; /usr/bin/unattended-upgrade --verbose >&2`

	inv := s.inventory("services: {packages: {associations: {debian: {haproxy: {package_name: 'haproxy=1.*', service_name: 'lb@a.b'}}}}}")
	s.apply(inv, system.Holds, "zz-installer-holds create")
	s.shell(update, "")
	s.wantVersions("containerd:1.0 haproxy-doc:2.0 haproxy:1.0 keepalived:1.0 own:1.0 runc:1.0")
	hosttest.WantEqual(t, s.shell(`perl -`, `our %nrconf = (verbosity => 0); do "/etc/needrestart/needrestart.conf"; die $@ if $@;
for my $unit (qw(containerd lb@a.b keepalived cron dbus)) {
	print "$unit " if grep { "$unit.service" =~ $_ && !$nrconf{override_rc}{$_} } keys %{$nrconf{override_rc}}
}`),
		"containerd lb@a.b keepalived dbus ")

	s.converge("install: [haproxy=2.0], remove: [runc]", "in place of 1.0", "package runc remove")
	s.apply(inv, releaseHolds, "zz-installer-holds remove")
	s.shell(update, "")
	s.wantVersions("containerd:2.0 haproxy-doc:2.0 haproxy:2.0 keepalived:1.0 own:1.0")
}

// TestSandboxDnfAutomatic runs the dnf-automatic that Debian ships as a part of dnf's library.
func TestSandboxDnfAutomatic(t *testing.T) {
	for _, key := range []string{"exclude", "excludepkgs"} {
		t.Run(key, func(t *testing.T) {
			s := newSandbox(t, rockyFacts("9.4"), "dnf", "rpmbuild", "createrepo_c")
			s.shell(buildRPMs, "iproute 1.0\n"+twoVersions("banned containerd haproxy own runc tool"))
			s.repositories = "{local: {baseurl: 'file:///srv/repo', gpgcheck: 0, enabled: 1}}"
			s.converge("install: [banned-1.0*, containerd-1.0*, haproxy-1.0*, own-1.0*, runc-1.0*, tool-1.0*]")
			inv := s.inventory("services: {packages: {associations: {rhel9: {haproxy: {package_name: 'haproxy-1.0*'}}}}}")
			s.shell(`rm -f /etc/dnf/automatic.conf`, "")
			s.settled(inv, system.Holds)

			own := "[commands]\napply_updates = yes\nnetwork_online_timeout = 0\n[emitters]\nemit_via = stdio\n[base]\n" + key + " = own\n"
			s.shell(`umask 077; cat >/etc/dnf/automatic.conf; echo exclude=banned >>/etc/dnf/dnf.conf`, own)
			const update = `/usr/bin/python3 -c 'import sys, dnf.automatic.main as m, dnf.rpm
dnf.rpm.detect_releasever = lambda root: "9" # Debian has no package that says it
sys.exit(m.main(["/etc/dnf/automatic.conf"]))' >&2`
			s.apply(inv, system.Holds, "/etc/dnf/automatic.conf hold containerd")
			s.shell(update, "")
			s.wantVersions("banned:1.0 containerd:1.0 haproxy:1.0 own:1.0 runc:1.0 tool:2.0")

			s.converge("install: [haproxy-2.0*], remove: [runc]", "in place of 0:1.0-1.el9", "package runc remove")
			s.apply(inv, releaseHolds, "release")
			hosttest.WantEqual(t, s.shell(`stat -c %a /etc/dnf/automatic.conf; cat /etc/dnf/automatic.conf`, ""), "600\n"+own)
			s.shell(update, "")
			s.wantVersions("banned:1.0 containerd:2.0 haproxy:2.0 own:1.0 tool:2.0")
		})
	}
}

package resource_test

import (
	"fmt"
	"strings"
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/resource"
)

const heldLock = "E: Could not get lock /some/lock. It is held by process 42 (unattended-upgr)"

func packages(names ...string) hosttest.Build {
	return func(h *host.Host) engine.Action { return resource.NewPackages(h, names...) }
}

// debian has curl, a provider of runc, and the leftovers of iptables. before runs first in apt-get.
func debian(t *testing.T, before string) *hosttest.Machine {
	m := hosttest.New(t)
	m.Write("/var/status", "installed curl \ninstalled containerd.io containerd (= 1.7), runc\nconfig-files iptables \n")
	m.Fake("dpkg-query", "cat /var/status")
	m.Fake("dpkg", `[ "$1" = --audit ] || rm /var/lib/dpkg/updates/*`)
	m.Fake("apt-get", before+`
[ "$DEBIAN_FRONTEND" = noninteractive ] || exit 1
named=
for word; do
	[ -z "$named" ] || echo "installed $word " >>/var/status
	[ "$word" != -- ] || named=yes
done`)
	return m
}

func TestAptInstallsOnlyWhatIsMissing(t *testing.T) {
	m := debian(t, "")
	m.Converge(packages("runc", "curl"))
	m.Converge(packages())
	hosttest.WantEqual(t, m.Calls("apt-get"), "")

	m.Converge(packages("iptables", "curl", "g++", "iptables"), "package g++ install", "package iptables install")
	calls := m.Calls("apt-get")
	hosttest.WantText(t, calls, "update", "--no-install-recommends", "--force-confold", "--no-remove -- g++ iptables\n", "!--fix-broken")
	hosttest.WantEqual(t, strings.Count(calls, "\n"), 2)
}

func TestAptWaitsForEitherLock(t *testing.T) {
	m := debian(t, `[ -e "/var/tried-$1" ] || { : >"/var/tried-$1"; echo '`+heldLock+`' >&2; exit 100; }`)
	m.Converge(packages("socat"), "package socat install")
}

func TestAptNamesTheHolderAtTheDeadline(t *testing.T) {
	m := debian(t, "echo '"+heldLock+"' >&2; exit 100")
	action := resource.NewPackages(m.Host(), "socat")
	action.LockTimeout = 0
	hosttest.WantError(t, engine.Converge(t.Context(), action), "timed out", "process 42 (unattended-upgr)")
}

func TestAptFinishesAnInterruptedDpkg(t *testing.T) {
	m := debian(t, `[ "$1" = update ] || [ ! -e /var/lib/dpkg/updates/0001 ] || exit 100`)
	m.Write("/var/lib/dpkg/updates/0001", "")
	m.Converge(packages("socat"), "package socat install")
	hosttest.WantText(t, m.Calls("dpkg"), "--configure --pending")
}

func TestAptBrokenRepositoryMattersOnlyIfNeeded(t *testing.T) {
	m := debian(t, `case "$*" in update*) echo 'E: Failed to fetch a list'; exit 100 ;; *nosuch) echo 'E: Unable to locate package nosuch'; exit 100 ;; esac`)
	m.Converge(packages("socat"), "package socat install")
	hosttest.WantError(t, m.Try(t.Context(), packages("nosuch")), "Unable to locate package nosuch", "Failed to fetch a list")

	m.Fake("apt-cache", `printf 'containerd:\n  Installed: (none)\n  Candidate: (none)\n'`)
	_, err := resource.NewPackages(m.Host()).Offered(t.Context(), "containerd")
	hosttest.WantError(t, err, "Failed to fetch a list")
}

func TestDnf(t *testing.T) {
	m := hosttest.New(t)
	m.Facts.Family = host.RHEL
	m.Write("/var/rpm/curl", "")
	m.Fake("rpm", `[ "$1" = --version ] || [ -f "/var/rpm/${5-$4}" ]`)
	m.Fake("dnf", `
[ -e /var/tried ] || { : >/var/tried; echo 'metadata already locked by 42'; exit 200; }
if [ "$4" = repoquery ]; then printf 'offer containerd 1.7.27\n\n'; else : >"/var/rpm/$5"; fi`)
	m.Converge(packages("curl", "tar"), "package tar install")
	hosttest.WantText(t, m.Calls("dnf"), "install tar --setopt=install_weak_deps=False\n")
	offered, err := resource.NewPackages(m.Host()).Offered(t.Context(), "containerd", "containerd.io")
	must(t, err)
	hosttest.WantEqual(t, len(offered), 1)
	hosttest.WantEqual(t, offered["containerd"], "1.7.27")
}

func TestPackagesRefuseBadInput(t *testing.T) {
	m := debian(t, "")
	for _, name := range []string{"", "--purge", "curl-", "a b", "lib[a]"} {
		hosttest.WantError(t, m.Try(t.Context(), packages(name)), "is not a package name")
	}
	m.Facts.Family, m.Facts.OS = "", "alpine"
	hosttest.WantError(t, m.Try(t.Context(), packages("curl")), "alpine")
	hosttest.WantEqual(t, m.Calls("apt-get"), "")
}

func TestNewHostTakesTheVersionsOfAReferenceHost(t *testing.T) {
	model := hosttest.New(t)
	model.Fake("dpkg-query", `printf 'installed haproxy 2.6.1-1 amd64\ninstalled socat 1.0 amd64\n'`)
	for _, gone := range []bool{false, true} {
		m := debian(t, `case $* in *=2.6*) [ ! -e /var/gone ] || { echo "E: Version '2.6.1-1' for 'haproxy' was not found"; exit 100; } ;; esac`)
		want := "-- socat haproxy=2.6.1-1\n"
		if gone {
			m.Write("/var/gone", "")
			want = "-- haproxy socat\n"
		}
		action := resource.NewPackages(m.Host(), "haproxy", "socat")
		action.References, action.Copied = []*host.Host{model.Host()}, []string{"haproxy"}
		must(t, engine.Converge(t.Context(), action))
		hosttest.WantText(t, m.Calls("apt-get"), want)
	}
}

func TestOffersLeaveTheHostsListsAlone(t *testing.T) {
	m := debian(t, "")
	m.Fake("apt-cache", `printf 'containerd:\n  Candidate: 1.7.24\ncontainerd.io:\n  Candidate: (none)\n'`)
	m.Fake("dnf", "echo containerd 1.7.24")
	m.Fake("mktemp", "mkdir -p /var/scratch; echo /var/scratch")
	for _, test := range []struct {
		family         host.Family
		fresh          bool
		program, calls string
	}{
		{host.Debian, false, "apt-get", "!update"},
		{host.Debian, true, "apt-get", "-c /var/scratch/apt.conf update"},
		{host.RHEL, false, "dnf", "--cacheonly"},
		{host.RHEL, true, "dnf", "--setopt=cachedir=/var/scratch"},
	} {
		m.Facts.Family = test.family
		offers, err := resource.Offers(t.Context(), m.Host(), test.fresh, "containerd", "containerd.io")
		must(t, err)
		hosttest.WantEqual(t, fmt.Sprint(offers), "map[containerd:1.7.24]")
		hosttest.WantText(t, m.Calls(test.program), test.calls, "!cached ", "!fresh")
		hosttest.WantEqual(t, m.Exists("/var/scratch"), false)
	}
}

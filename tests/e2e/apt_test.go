//go:build e2e

package e2e

import (
	"testing"

	"installer/internal/host/hosttest"
)

// The sandbox starts with an empty package database, so that the machine's own packages play no part.
const buildDebs = `
rm -rf /etc/apt/sources.list* /etc/apt/apt.conf.d/* /etc/apt/preferences* /var/lib/apt/lists/* /var/cache/apt/*.bin
mount -t tmpfs none /var/lib/dpkg
mkdir -p /srv/repo /etc/apt/sources.list.d /etc/apt/preferences.d /var/lib/dpkg/info /var/lib/dpkg/updates
: >/var/lib/dpkg/status
echo 'deb file:/srv/absent ./' >/etc/apt/sources.list
cd /srv/repo
while read -r name version needs conflicts; do
	tree=/srv/$name-$version
	mkdir -p "$tree/DEBIAN" "$tree/usr/share/installer-test"
	echo "$version" >"$tree/usr/share/installer-test/$name"
	printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: none\nDescription: A test package\nDepends: %s\nConflicts: %s\n' \
		"$name" "$version" "$needs" "$conflicts" | grep -v ': $' >"$tree/DEBIAN/control"
	dpkg-deb -Znone --build "$tree" "$name-$version.deb" >/dev/null
	cat "$tree/DEBIAN/control" >>Packages
	printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "$name-$version.deb" "$(stat -c %s "$name-$version.deb")" "$(sha256sum <"$name-$version.deb")" >>Packages
done`

// TestApt runs the package steps against the real apt and dpkg. It needs root.
func TestApt(t *testing.T) {
	s := newSandbox(t, debianFacts(), "apt-get", "python3")
	s.shell(buildDebs, testPackages+"iproute2 1.0\nsystemd-timesyncd 1.0\nchrony 1.0 other systemd-timesyncd\nrival 1.0 other tool\n")
	s.repositories = "['deb [trusted=yes] file:/srv/repo ./']"
	s.exercise("=", "/etc/apt/sources.list.d/installer.list", "/etc/apt/sources.list", "")

	s.converge("install: [systemd-timesyncd]")
	s.converge("install: [chrony]")
	hosttest.WantText(t, s.shell("ls /usr/share/installer-test", ""), "chrony", "!timesyncd")
	hosttest.WantError(t, s.try("install: [rival]"), "this would remove tool;")

	for _, lock := range []string{"/var/lib/dpkg/lock-frontend", "/var/lib/apt/lists/lock"} {
		release := s.background(`rm -f /run/installer-apt-lists; python3 -c 'import fcntl, sys
lock = open(sys.argv[1], "a"); fcntl.lockf(lock, fcntl.LOCK_EX); print(flush=True); sys.stdin.read()' ` + lock)
		hosttest.WantError(t, s.try("install: [extra-b]"), "waiting for the package manager's lock", lock, "python3")
		release()
	}
	s.wantFullDisk("/var/cache")
}

// killDpkg leaves tool unpacked and not configured, as a power cut may.
const killDpkg = `
mkdir -p /srv/killer/DEBIAN
printf 'Package: tool\nVersion: 2.0\nArchitecture: all\nMaintainer: none\nDescription: A test package\n' >/srv/killer/DEBIAN/control
printf '#!/bin/sh\n[ -e /srv/killed ] || { : >/srv/killed; kill -KILL $PPID; }\n' >/srv/killer/DEBIAN/postinst
chmod +x /srv/killer/DEBIAN/postinst
cp -a /srv/tool-2.0/usr /srv/killer/
dpkg-deb -Znone --build /srv/killer /srv/killer.deb
! dpkg --install /srv/killer.deb`

func TestAptPatches(t *testing.T) {
	s := newSandbox(t, debianFacts(), "apt-get")
	s.shell(buildDebs, "iproute2 1.0\n"+patchPackages)
	s.repositories = "['deb [trusted=yes] file:/srv/repo ./']"
	s.exercisePatches("=", "", "apt-mark hold own; apt-mark auto other", killDpkg)
	hosttest.WantEqual(t, s.shell(`dpkg --audit; apt-mark showhold; apt-mark showauto other`, ""), "own\nother\n")

	s.wantReboot("")
	s.shell(`: >/run/reboot-required; printf 'libc6\ndbus\nlibc6\n' >/run/reboot-required.pkgs`, "")
	s.wantReboot("/run/reboot-required exists, for dbus libc6")
	s.wantRebootForKernel()
}

//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"

	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

const buildRPMs = `
mkdir -p /srv/repo /etc/yum.repos.d
cd /srv
cat >one.spec <<'END'
Name: %{n}
Version: %{v}
Release: 1.el9
Summary: A test package
License: MIT
BuildArch: noarch
AutoReqProv: no
%{?needs:Requires: %{needs}}
%description
%install
mkdir -p %{buildroot}/usr/share/installer-test
echo %{v} >%{buildroot}/usr/share/installer-test/%{n}
%files
/usr/share/installer-test/%{n}
END
while read -r name version needs; do
	set -- --define "n $name" --define "v $version" --define '_rpmdir /srv/repo' --define '__os_install_post %{nil}'
	[ -z "$needs" ] || set -- "$@" --define "needs $needs"
	rpmbuild --quiet -bb "$@" one.spec
done
createrepo_c --quiet /srv/repo
printf '[main]\nplugins=0\n' >/etc/dnf/dnf.conf
printf '[own]\nname=own\nbaseurl=file:///srv/absent\n' >/etc/yum.repos.d/own.repo
printf '#!/bin/sh\nexec /usr/bin/dnf --releasever=9 "$@"\n' >/usr/local/bin/dnf # Debian has no package that says it
chmod +x /usr/local/bin/dnf`

// TestDnf runs the package steps against the real dnf and rpm. It needs root, and Debian's dnf, rpm and createrepo-c.
func TestDnf(t *testing.T) {
	s := newSandbox(t, rockyFacts("9.4"), "dnf", "rpmbuild", "createrepo_c")
	s.shell(buildRPMs, "iproute 1.0\n"+testPackages)
	s.repositories = "{local: {baseurl: 'file:///srv/repo', gpgcheck: 0, enabled: 1}}"
	s.exercise("-", "/etc/yum.repos.d/installer.repo", "/etc/yum.repos.d/own.repo", "-1.el9")

	const hold = `python3 -c 'import fcntl, os, sys
lock = open(sys.argv[1], "a"); fcntl.lockf(lock, fcntl.LOCK_EX); print(flush=True); sys.stdin.read()' "$(rpm --eval '%{_dbpath}')/.rpm.lock"`
	release := s.background(hold)
	hosttest.WantError(t, s.try("install: [extra-b]"), "waiting for the package manager's lock", "python3")
	release()

	release = s.background(`echo $$ >/var/cache/dnf/metadata_lock.pid; echo; read -r _`)
	hosttest.WantError(t, s.try("install: [extra-b]"), "waiting for the package manager's lock", "locked by", "(sh)")
	release()
	s.wantFullDisk("/var/cache")
}

// TestDnfGivesTheRunningKernelItsModules has a repository that is ahead of the host, as it is of every cloud image.
func TestDnfGivesTheRunningKernelItsModules(t *testing.T) {
	s := newSandbox(t, rockyFacts("10.0"), "dnf", "rpmbuild", "createrepo_c")
	s.shell(strings.NewReplacer("1.el9", "1.el10_0", "noarch", "x86_64", "--quiet -bb", "--quiet -bb --target x86_64").Replace(buildRPMs),
		"iproute 1.0\ncontainer-selinux 1.0\nkernel-modules-extra 6.12.0\nkernel-modules-extra 6.12.1\n")
	s.shell(`echo ignorearch=1 >>/etc/dnf/dnf.conf`, "")
	software := func(h *host.Host, inv *inventory.Cluster) engine.Action {
		specs := slices.DeleteFunc(system.Packages(h, inv), func(spec string) bool { return !strings.Contains(spec, "-modules-") && spec != "container-selinux" })
		packages := system.NewPackages(h, inv, nil, specs...)
		return system.Software(h, inv, packages, packages)
	}
	const manager = "package_manager: {replace-repositories: true, repositories: {local: {baseurl: 'file:///srv/repo', gpgcheck: 0}}}"
	inv := s.inventory("services: {packages: {" + manager + "}}")

	s.facts.Kernel = "6.11.0-1.el10_0.x86_64"
	hosttest.WantError(t, engine.Converge(t.Context(), software(s.node(inv), inv)), "update the kernel, reboot")
	s.facts.Kernel = "6.12.0-1.el10_0.x86_64"
	s.apply(inv, software, "package kernel-modules-extra-6.12.0-1.el10_0.x86_64 install")
	s.wantVersions("container-selinux:1.0 kernel-modules-extra:6.12.0")

	inv = s.inventory("services: {packages: {upgrade: ['*'], " + manager + "}}")
	changes, err := software(s.node(inv), inv).Check(t.Context())
	s.must(err)
	hosttest.WantText(t, strings.Join(hosttest.Describe(changes), "\n"), "kernel-modules-extra upgrade to 6.12.1")
}

func TestDnfPatches(t *testing.T) {
	s := newSandbox(t, rockyFacts("9.4"), "dnf", "rpmbuild", "createrepo_c")
	s.shell(buildRPMs, "iproute 1.0\n"+patchPackages)
	s.repositories = "{local: {baseurl: 'file:///srv/repo', gpgcheck: 0, enabled: 1, skip_if_unavailable: 1}}"
	// An interrupted transaction has installed the new version, and has not removed the old one.
	s.exercisePatches("-", "-1.el9", "echo exclude=own >>/etc/dnf/dnf.conf", "rpm --install --force /srv/repo/noarch/tool-2.0-*")
	hosttest.WantEqual(t, s.shell(`rpm --query tool`, ""), "tool-2.0-1.el9.noarch\n")

	s.wantReboot("") // the sandbox has no plugins
	s.wantRebootForKernel()
}

// testPackages holds a name, a version and what it depends on.
const testPackages = `tool 1.2
tool 1.10
tool 2.0
other 1.0
other 1.1
extra-a 1.0 other
extra-b 1.0
`

// exercise takes a host through services.packages. pin joins a name and a version, and release ends every version.
func (s *sandbox) exercise(pin, ours, own, release string) {
	t := s.t
	spell := strings.NewReplacer("@", pin).Replace

	s.converge(spell("install: ['tool@1.2*', 'other@1.0*']"), "file "+ours+" create", "repository "+own+" set aside", spell("package other@1.0* install"))
	s.wantVersions("other:1.0 tool:1.2")

	s.converge(spell("install: {include: ['tool@1.10*', 'extra-*'], exclude: [extra-b]}"), spell("package tool@1.10* install in place of"))
	s.wantVersions("extra-a:1.0 other:1.0 tool:1.10")

	s.converge("upgrade: {include: [tool, 'oth*'], exclude: [other]}", "package tool upgrade to 2.0"+release, "!other")
	s.wantVersions("extra-a:1.0 other:1.0 tool:2.0")

	s.converge(spell("install: ['tool@1.2*'], upgrade: ['*']"), "package other upgrade to 1.1"+release)
	s.wantVersions("extra-a:1.0 other:1.1 tool:1.2")

	hosttest.WantError(t, s.try("install: [extra-a], remove: [other]"), "extra-a")
	hosttest.WantError(t, s.try(spell("install: ['tool@3*']")), "tool")
	s.converge("remove: {include: ['extra-*', tool, absent], exclude: [tool]}", "package extra-a remove", "!tool")
	s.wantVersions("other:1.1 tool:1.2")

	repositories := s.repositories
	s.repositories = ""
	s.converge("", "file "+ours+" remove", "repository "+own+" put back")
	hosttest.WantEqual(t, len(s.host().Facts.Features), 0)
	s.repositories = repositories
	s.converge("")
}

// converge wants texts in the plan, applies it, and wants a second run to have nothing to do.
func (s *sandbox) converge(packages string, want ...string) {
	s.t.Helper()
	action := s.action(packages)
	changes, err := action.Check(s.t.Context())
	s.must(err)
	hosttest.WantText(s.t, strings.Join(hosttest.Describe(engine.Visible(changes)), "\n"), want...)
	s.must(action.Apply(s.t.Context(), changes))
	changes, err = s.action(packages).Check(s.t.Context())
	s.must(err)
	hosttest.WantEqual(s.t, strings.Join(hosttest.Describe(changes), "\n"), "")
}

func (s *sandbox) try(packages string) error {
	return engine.Converge(s.t.Context(), s.action(packages))
}

func (s *sandbox) wantFullDisk(folder string) {
	s.shell(`read -r folder; mount -t tmpfs -o size=64k none "$folder"; cat /dev/zero >"$folder/filler" 2>/dev/null || true`, folder+"\n")
	hosttest.WantError(s.t, s.try("install: [extra-b]"), "the disk is full", folder+" has 0 MiB free")
}

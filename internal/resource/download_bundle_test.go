package resource

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"installer/internal/bundle"
	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/remote"
)

func newBundle(t *testing.T) *bundle.Writer {
	w, err := bundle.Create(filepath.Join(t.TempDir(), "bundle.tar"))
	hosttest.WantEqual(t, err, nil)
	t.Cleanup(w.Discard)
	return w
}

func serving(files map[string]string) Get {
	return func(_ context.Context, url string, out io.Writer) error {
		content, found := files[url]
		if !found {
			return bundle.StatusError(404)
		}
		_, err := io.WriteString(out, content)
		return err
	}
}

func TestBundledDownloadNeedsNoNetworkThenOrLater(t *testing.T) {
	m, w := hosttest.New(t), newBundle(t)
	m.Fake("curl", "exit 7")
	spec := Download{Path: "/usr/bin/tool", Source: "http://mirror/${arch}/tool"}
	get := serving(map[string]string{"http://mirror/amd64/tool": "v1", "http://mirror/amd64/tool.sha256": hosttest.SHA256("v1")})
	bundled := func() *host.Host {
		h := m.Host()
		h.Bundle = &w.Archive
		return h
	}
	hosttest.WantError(t, RequireBundled(t.Context(), bundled(), spec), "the bundle lacks http://mirror/amd64/tool")
	hosttest.WantError(t, spec.Collect(t.Context(), w, "arm64", get), "no sha256 is given", "arm64/tool.sha256", "404")
	hosttest.WantEqual(t, spec.Collect(t.Context(), w, "amd64", get), nil)

	other := spec
	other.SHA1 = strings.Repeat("0", 40)
	hosttest.WantError(t, other.Collect(t.Context(), newBundle(t), "amd64", get), "wrong checksum", other.SHA1)
	hosttest.WantError(t, RequireBundled(t.Context(), bundled(), other), "that the inventory names", other.SHA1)

	m.Write(spec.Path, "v0")
	m.Write("/usr/bin/.tool.part", "left by a killed run")
	hosttest.WantEqual(t, engine.Converge(t.Context(), NewDownload(bundled(), spec)), nil)
	hosttest.WantEqual(t, m.Read(spec.Path)+m.Shell("ls -A /usr/bin"), "v1tool\n")
	hosttest.WantEqual(t, m.Mode(spec.Path), 0o755)
	hosttest.WantEqual(t, len(m.Plan(func(h *host.Host) engine.Action { return NewDownload(h, spec) })), 0)
	w = newBundle(t)
	hosttest.WantEqual(t, RequireBundled(t.Context(), bundled(), spec), nil)
	hosttest.WantEqual(t, m.Calls("curl"), "")
}

func TestAnUpgradeHashesAProgramOnce(t *testing.T) {
	m := hosttest.New(t)
	m.FakeCurl(map[string]string{"1": "old", "2": "new"})
	m.Shell(`mv "$ROOT/bin/sha256sum" "$ROOT/bin/real-sum"`)
	m.Fake("sha256sum", "echo >>/var/hashed; exec real-sum")
	final := Download{Path: "/usr/bin/kubelet", Source: "http://mirror/1", SHA256: hosttest.SHA256("old")}
	hosttest.WantEqual(t, engine.Converge(t.Context(), NewDownload(m.Host(), final)), nil)
	m.Remove("/var/hashed")
	final.Source, final.SHA256 = "http://mirror/2", hosttest.SHA256("new")
	staged := final
	staged.Path = "/var/staged"
	h := m.Host()
	hosttest.WantEqual(t, engine.Converge(t.Context(), engine.Sequence{NewDownload(h, staged), Promote(h, staged, final)}), nil)
	hosttest.WantEqual(t, m.Read(final.Path)+m.Read("/var/hashed"), "new\n")

	m.Remove(final.Path)
	m.Write(staged.Path, "tampered")
	hosttest.WantError(t, engine.Converge(t.Context(), Promote(m.Host(), staged, final)), "wrong checksum")
}

// lend puts this machine's own programs on a test host, or skips the test.
func lend(t *testing.T, m *hosttest.Machine, programs ...string) {
	for _, name := range programs {
		program, err := exec.LookPath(name)
		if err != nil {
			t.Skipf("%s is not installed", name)
		}
		hosttest.WantEqual(t, os.Symlink(program, m.Path("/bin/"+name)), nil)
	}
}

// wantPackagesTravel takes zz-app, which needs zz-lib, and zz-other from one host to another's package manager.
func wantPackagesTravel(t *testing.T, m *hosttest.Machine, sources File, dryRun string) {
	ctx, w, h := t.Context(), newBundle(t), m.Host()
	m.Shell("mkdir -p /var/lib")
	repository, err := CollectPackages(ctx, h, w, Sources{File: sources, Only: true}, []string{"zz-app", "zz-other", "zz-absent"})
	if err != nil {
		t.Fatal(err)
	}
	hosttest.WantEqual(t, len(repository.Packages), 3)
	hosttest.WantError(t, Installable(ctx, h, &w.Archive, []string{"zz-app"}), "the bundle lacks packages for "+Platform(h.Facts))
	w.Repositories[Platform(h.Facts)], h.Bundle = repository, &w.Archive
	m.Remove("/srv")
	hosttest.WantError(t, Installable(ctx, h, &w.Archive, []string{"zz-absent"}), "the bundle lacks packages", "zz-absent")

	cmd, cleanup, err := fromBundle(ctx, h, remote.Script("install", dryRun), []string{"zz-app"})
	hosttest.WantEqual(t, err, nil)
	output, err := h.Query(ctx, cmd)
	hosttest.WantText(t, fmt.Sprint(output, err), "zz-lib", "!zz-other", "<nil>")
	hosttest.WantEqual(t, strings.Count(m.Shell(`find /var/lib -name '*.deb' -o -name '*.rpm'`), "\n"), 2)
	cleanup()
	hosttest.WantEqual(t, m.Shell("find /var/lib -type f -o -name '*scratch*'"), "")
}

func TestPackagesTravelWithApt(t *testing.T) {
	m := hosttest.New(t)
	lend(t, m, "apt-get", "apt-cache", "dpkg", "dpkg-deb")
	var index string
	for name, depends := range map[string]string{"zz-app": "Depends: zz-lib (>= 1:1)\n", "zz-lib": "", "zz-other": ""} {
		control := "Package: " + name + "\nVersion: 1:2.0-1\nArchitecture: all\nMaintainer: x\nDescription: x\n" + depends
		m.Write("/srv/"+name+"/DEBIAN/control", control)
		m.Shell("dpkg-deb -Zgzip --build /srv/" + name + " /srv/" + name + ".deb")
		file := m.Read("/srv/" + name + ".deb")
		index += fmt.Sprintf("%sFilename: ./%s.deb\nSize: %d\nSHA256: %s\n\n", control, name, len(file), hosttest.SHA256(file))
	}
	m.Write("/srv/Packages", index)
	wantPackagesTravel(t, m, File{Path: "/etc/a.list", Content: "deb [trusted=yes] copy:" + m.Path("/srv") + " ./\n"},
		"apt-get install --yes --download-only -o Debug::NoLocking=1 zz-app")
}

func TestPackagesTravelWithDnf(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("dnf installs only as root")
	}
	m := hosttest.New(t)
	m.Facts = host.Facts{OS: "rocky", OSVersion: "9.4", Family: host.RHEL, Arch: "amd64"}
	lend(t, m, "dnf", "rpm", "rpmbuild", "createrepo_c")
	m.Write("/srv/zz.spec", `Name: zz
Version: 2.0
Release: 1
Epoch: 1
Summary: x
License: x
BuildArch: noarch
%description
%package app
Summary: x
Requires: zz-lib >= 1:2.0-1, (zz-lib < 3:1 or zz-absent)
%description app
%files app
%package lib
Summary: x
%description lib
%files lib
%package other
Summary: x
%description other
%files other
`)
	m.Shell(`rpmbuild --quiet -bb --define "_topdir /srv" --define "_tmppath /srv" --dbpath /srv/db /srv/zz.spec; createrepo_c --quiet /srv/RPMS`)
	wantPackagesTravel(t, m, File{Path: "/etc/a.repo", Content: "[a]\nname=a\ngpgcheck=0\nbaseurl=file://" + m.Path("/srv/RPMS") + "\n"},
		`dnf $DNF_OPTIONS --assumeyes --installroot=/opt/root --releasever=9 install zz-app`)
}

func TestBundleFallsBackOnThePin(t *testing.T) {
	spec := Download{Source: "http://mirror/kubelet", Program: Program{Name: "kubelet", Version: "v1.33.4"}}
	files := map[string]string{spec.Source: "rebuilt"}
	hosttest.WantError(t, spec.Collect(t.Context(), newBundle(t), "arm64", serving(files)),
		catalog.Digest("kubelet", "1.33.4", "arm64"), "upstream's release", "http://mirror/kubelet.sha256")
	files[spec.Source+".sha256"] = hosttest.SHA256("rebuilt")
	hosttest.WantEqual(t, spec.Collect(t.Context(), newBundle(t), "arm64", serving(files)), nil)
}

func TestBundleCarriesALocalSource(t *testing.T) {
	m, w := hosttest.New(t), newBundle(t)
	spec := Download{Path: "/usr/bin/tool", Source: "files/tool", Local: filepath.Join(t.TempDir(), "tool")}
	bundled := func() *host.Host {
		h := m.Host()
		h.Bundle = &w.Archive
		return h
	}
	hosttest.WantError(t, RequireBundled(t.Context(), bundled(), spec), "must be sent", spec.Local)
	hosttest.WantEqual(t, os.WriteFile(spec.Local, []byte("v1"), 0o600), nil)
	hosttest.WantEqual(t, spec.Collect(t.Context(), w, "amd64", nil), nil)

	spec.Local = filepath.Join(t.TempDir(), "elsewhere")
	hosttest.WantEqual(t, RequireBundled(t.Context(), bundled(), spec), nil)
	hosttest.WantEqual(t, engine.Converge(t.Context(), NewDownload(bundled(), spec)), nil)
	hosttest.WantEqual(t, m.Read(spec.Path), "v1")
}

package resource_test

import (
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/resource"
)

func setOf(specs ...resource.Download) hosttest.Build {
	return func(h *host.Host) engine.Action { return resource.NewDownloads(h, "set", specs...) }
}

// offered returns a download whose content the machine's curl gives.
func offered(m *hosttest.Machine, path, content, unpack string) resource.Download {
	m.FakeCurl(map[string]string{"file": content})
	return resource.Download{Path: path, Source: "http://mirror/file", SHA256: hosttest.SHA256(content), Unpack: unpack}
}

func TestAReplacedFileComesBack(t *testing.T) {
	for _, original := range []string{"theirs", "v1"} { // the second is what we would have fetched
		m := hosttest.New(t)
		m.Write("/opt/my tool", original)
		m.Shell("chmod 640 '/opt/my tool'")
		for _, content := range []string{"v1", "v2"} {
			must(t, m.Try(t.Context(), setOf(offered(m, "/opt/my tool", content, ""))))
			hosttest.WantEqual(t, m.Read("/opt/my tool"), content)
		}
		hosttest.WantEqual(t, m.Plan(setOf())[0].Op, engine.Delete)
		m.Converge(setOf(), "download /opt/my tool remove")
		hosttest.WantEqual(t, m.Read("/opt/my tool"), original)
		hosttest.WantEqual(t, m.Mode("/opt/my tool"), 0o640)
		hosttest.WantEqual(t, m.Shell("ls -A /opt; ls -A /var/lib/installer/downloads"), "my tool\n")
	}
}

func TestWhatAnArchiveReplacedComesBack(t *testing.T) {
	m := hosttest.New(t).Need("tar", "gzip")
	m.Write("/opt/bin/a", "their a")
	m.Shell("ln -s a /opt/bin/b")
	unpack := func(files map[string]string) {
		must(t, m.Try(t.Context(), setOf(offered(m, "/usr/a.tgz", hosttest.Archive(t, files), "/opt"))))
	}
	unpack(map[string]string{"bin/a": "1", "bin/b": "1", "bin/c": "1"})
	hosttest.WantEqual(t, m.Shell("cat /opt/bin/*"), "111")
	unpack(map[string]string{"bin/a": "2", "bin/c": "2"})
	hosttest.WantEqual(t, m.Shell("cat /opt/bin/a; readlink /opt/bin/b"), "2a\n")
	m.Converge(setOf(), "download /usr/a.tgz remove")
	hosttest.WantEqual(t, m.Shell("ls -A /opt/bin; ls -A /usr; cat /opt/bin/b"), "a\nb\ntheir a")
}

func TestAFailedDownloadDoesNotMakeAFileOurs(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/opt/tool", "theirs")
	spec := offered(m, "/opt/tool", "v1", "")
	spec.SHA256 = hosttest.SHA256("other")
	hosttest.WantError(t, m.Try(t.Context(), setOf(spec)), "wrong checksum")
	m.Converge(setOf(), "download /opt/tool remove")
	hosttest.WantEqual(t, m.Read("/opt/tool"), "theirs")
}

func TestAnInterruptedDownloadIsNotTakenForTheOriginal(t *testing.T) {
	for _, original := range []string{"theirs", ""} {
		m := hosttest.New(t)
		if original != "" {
			m.Write("/opt/tool", original)
		}
		build := setOf(offered(m, "/opt/tool", "v1", ""))
		m.Fake("sync", `case $1 in *.new) echo power cut >&2; exit 1 ;; esac`) // just before the stamp
		hosttest.WantError(t, m.Try(t.Context(), build), "power cut")
		hosttest.WantEqual(t, m.Read("/opt/tool"), "v1")
		m.Fake("sync", "")
		m.Converge(build)
		m.Converge(setOf(), "download /opt/tool remove")
		hosttest.WantEqual(t, m.Read("/opt/tool"), original)
	}
}

// The first release kept no originals, so its stamps list only files to delete.
func TestAStampOfTheFirstReleaseStillCounts(t *testing.T) {
	m := hosttest.New(t).Need("tar", "gzip")
	archive := hosttest.Archive(t, map[string]string{"a": "1"})
	spec := offered(m, "/usr/a.tgz", archive, "/opt")
	must(t, m.Try(t.Context(), download(spec)))
	m.Write("/var/lib/installer/owned/set", "/usr/a.tgz\n")
	stamp := "\nsha256:" + spec.SHA256 + "\n" + m.Shell("stat -c '%s %.9Y' /usr/a.tgz") + "/opt\n/opt/a\n"
	hosttest.WantText(t, m.Shell("cat /var/lib/installer/downloads/*"), stamp)

	hosttest.WantEqual(t, len(m.Plan(setOf(spec))), 0)
	must(t, m.Try(t.Context(), setOf(offered(m, "/usr/a.tgz", hosttest.Archive(t, map[string]string{"a": "2"}), "/opt"))))
	m.Converge(setOf(), "download /usr/a.tgz remove")
	hosttest.WantEqual(t, m.Shell("find /opt /usr -type f"), "")
}

package containerd

import (
	"context"
	"path"
	"slices"
	"strings"
	"testing"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/resource"
)

func installing(h *host.Host) engine.Action {
	return Install(h, &inventory.Cluster{Version: catalog.Version{Minor: 34}}, resource.NewPackages(h, "iptables"))
}

// offering is a bare host whose repositories have the given containerd.
func offering(t *testing.T, version string) *hosttest.Machine {
	m := hosttest.New(t)
	m.Write("/var/status", "")
	m.Fake("dpkg-query", "cat /var/status")
	m.Fake("dpkg", "")
	m.Fake("systemctl", "")
	m.Fake("apt-cache", `printf 'containerd:\n  Installed: (none)\n  Candidate: `+version+`\n'`)
	m.Fake("apt-get", `
for word; do
	echo "installed $word" >>/var/status
	[ "$word" = containerd ] || continue
	for program in containerd ctr containerd-shim-runc-v2 runc; do
		printf '#!/bin/sh\necho containerd github.com/containerd/containerd `+version+`\n' >"$ROOT/bin/$program"
		chmod +x "$ROOT/bin/$program"
	done
done`)
	return m
}

func TestInstallFromRepositories(t *testing.T) {
	m := offering(t, "1:1.6.20~ds1-1")
	m.Converge(installing, "package iptables install", "runtime containerd install")
	calls := m.Calls("apt-get")
	hosttest.WantText(t, calls, "-- iptables containerd runc\n")
	hosttest.WantEqual(t, strings.Count(calls, "\n"), 2)
	version, err := Version(t.Context(), m.Host())
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, version, "1.6.20")

	warnings := ""
	ctx := engine.WithSink(t.Context(), event.SinkFunc(func(e event.Event) {
		if e.Kind == event.Warning {
			warnings += e.Message
		}
	}))
	action := installing(m.Host())
	for range 2 {
		hosttest.WantEqual(t, engine.Converge(ctx, action), nil)
	}
	hosttest.WantEqual(t, warnings, "containerd 1.6.20 works with Kubernetes 1.34, but 1.7.28 or later is recommended")

	m.Remove("/bin/runc")
	hosttest.WantEqual(t, hosttest.Describe(m.Plan(installing))[0], "package runc install")
}

func TestInstallFromUpstream(t *testing.T) {
	for _, offered := range []string{"(none)", "1.4.13~ds1"} {
		m := offering(t, offered).Need("tar", "gzip")
		m.FakeCurl(nil)
		hosttest.WantError(t, m.Try(t.Context(), installing), "repositories have no containerd 1.6.0", "404")

		const program = "#!/bin/sh\necho containerd github.com/containerd/containerd/v2 v2.3.8 abc\n"
		archive := hosttest.Archive(t, map[string]string{"bin/containerd": program, "bin/ctr": program, "bin/containerd-shim-runc-v2": program})
		files := map[string]string{}
		for source, content := range map[catalog.Download]string{catalog.ContainerdArchive(): archive, catalog.RuncBinary(): program} {
			base := func(url string) string { return path.Base(strings.ReplaceAll(url, "${arch}", "amd64")) }
			files[base(source.URL)], files[base(source.ChecksumURL)] = content, hosttest.SHA256(content)+"  "+base(source.URL)+"\n"
		}
		m.FakeCurl(files)
		m.Converge(installing, "runtime containerd install")
		hosttest.WantText(t, m.Calls("apt-get"), "-- iptables ca-certificates curl tar\n", "!containerd")

		m.Remove(unitPath)
		m.Converge(installing, "runtime containerd install the missing unit")
		hosttest.WantText(t, m.Read(unitPath), "ExecStart=/usr/local/bin/containerd")
	}
}

func TestAdvice(t *testing.T) {
	for _, c := range []struct {
		version, warning string
		usable           bool
	}{
		{"2.1.3", "!containerd", true}, {"1.7.24~ds1-6", "1.7.28 or later is recommended", true},
		{"1.5.9", "too old", false}, {"", "not a containerd version", false},
	} {
		warning, usable := Advice(c.version, 34)
		hosttest.WantText(t, warning, c.warning)
		hosttest.WantEqual(t, usable, c.usable)
	}
}

func TestPullReportsEveryFailure(t *testing.T) {
	m := hosttest.New(t)
	m.Fake("crictl", `
case "$*" in
images*) echo '{"images": [{"repoTags": ["docker.io/library/busybox:latest", "mirror:5000/pause:3.9"], "repoDigests": ["docker.io/a/b@sha256:1"]}]}' ;;
*bad*) printf '%s\n' 'E1 noise' 'level=fatal msg="pulling image: rpc error: code = NotFound desc = resolving \"x\": not found"' >&2; exit 1 ;;
esac`)
	pulling := func(h *host.Host) engine.Action {
		return Pull(h, func(context.Context) ([]string, error) {
			return []string{"busybox", "mirror:5000/pause:3.9", "a/b:1@sha256:1", "r.io/good:1", "r.io/good:1", "r.io/bad:1", "r.io/bad:2"}, nil
		})
	}
	hosttest.WantEqual(t, len(engine.Visible(m.Plan(pulling))), 0)
	hosttest.WantError(t, m.Try(t.Context(), pulling), `pulling r.io/bad:1: resolving "x": not found`, "pulling r.io/bad:2", "!good", "!noise")
	calls := slices.Sorted(strings.Lines(m.Calls("crictl")))
	hosttest.WantEqual(t, strings.Join(calls[2:], ""), "pull -- r.io/bad:1\npull -- r.io/bad:2\npull -- r.io/good:1\n")
}

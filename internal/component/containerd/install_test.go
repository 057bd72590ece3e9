package containerd

import (
	"context"
	"path"
	"slices"
	"strings"
	"testing"

	"installer/internal/bundle"
	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/resource"
)

func at34() *inventory.Cluster { return &inventory.Cluster{Version: catalog.Version{Minor: 34}} }

func installing(h *host.Host) engine.Action {
	return Install(h, at34(), resource.NewPackages(h, "iptables"))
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

// warningsOf converges an action twice.
func warningsOf(t *testing.T, action engine.Action) (warnings string) {
	ctx := engine.WithSink(t.Context(), event.SinkFunc(func(e event.Event) {
		if e.Kind == event.Warning {
			warnings += e.Message
		}
	}))
	for range 2 {
		hosttest.WantEqual(t, engine.Converge(ctx, action), nil)
	}
	return warnings
}

// publish serves an archive whose programs say that they are some version, and runc.
func publish(t *testing.T, m *hosttest.Machine, version string) {
	program := "#!/bin/sh\necho containerd github.com/containerd/containerd/v2 v" + version + " abc\n"
	archive := hosttest.Archive(t, map[string]string{"bin/containerd": program, "bin/containerd-shim-runc-v2": program,
		"bin/ctr": "#!/bin/sh\necho io.containerd.grpc.v1 cri - ok\n"})
	files := map[string]string{}
	for source, content := range map[catalog.Download]string{catalog.ContainerdArchive(""): archive, catalog.RuncBinary(""): program} {
		base := func(url string) string { return path.Base(strings.ReplaceAll(url, "${arch}", "amd64")) }
		files[base(source.URL)], files[base(source.ChecksumURL)] = content, hosttest.SHA256(content)+"  "+base(source.URL)+"\n"
	}
	m.Need("tar", "gzip").FakeCurl(files)
}

func TestInstallFromRepositories(t *testing.T) {
	m := offering(t, "1:1.7.28~ds1-1")
	m.Converge(installing, "package iptables install", "runtime containerd install")
	calls := m.Calls("apt-get")
	hosttest.WantText(t, calls, "-- iptables containerd runc\n")
	hosttest.WantEqual(t, strings.Count(calls, "\n"), 2)
	version, err := Version(t.Context(), m.Host())
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, version, "1.7.28")
	hosttest.WantEqual(t, warningsOf(t, installing(m.Host())), "")

	m.Remove("/bin/runc")
	hosttest.WantEqual(t, hosttest.Describe(m.Plan(installing))[0], "package runc install")
}

func TestInstallFromUpstream(t *testing.T) {
	for _, offered := range []string{"(none)", "1.6.20~ds1-1", "1.7.24~ds1-6"} {
		m := offering(t, offered)
		m.FakeCurl(nil)
		hosttest.WantError(t, m.Try(t.Context(), installing), "supported with Kubernetes 1.34", "404", "downloads.containerd")

		publish(t, m, string(ArchiveVersion()))
		m.Converge(installing, "runtime containerd install")
		hosttest.WantText(t, m.Calls("apt-get"), "-- iptables ca-certificates curl tar\n", "!containerd")

		m.Remove(unitPath)
		m.Converge(installing, "runtime containerd install the missing unit")
		hosttest.WantText(t, m.Read(unitPath), "ExecStart=/usr/local/bin/containerd")
	}
}

func TestOnlyANewNodeLosesAnUnsupportedContainerd(t *testing.T) {
	m := offering(t, "1.6.20")
	m.Shell("apt-get iptables containerd")
	for _, state := range []host.State{{KubeletConf: true}, {Joining: host.Restoring}} {
		m.Facts.State = state
		m.Converge(installing)
		hosttest.WantEqual(t, warningsOf(t, installing(m.Host())), "containerd 1.6.20 is not one that its maintainers support with Kubernetes 1.34 "+
			"(1.6.39+, 1.7.28+, 2.0.6+, 2.1.3+); the upgrade to the next minor replaces it")
	}
	m.Facts.State = host.State{}
	publish(t, m, string(ArchiveVersion()))
	m.Converge(installing, "runtime containerd replace 1.6.20, which is too old for Kubernetes 1.34")
	hosttest.WantEqual(t, m.Exists("/var/lib/installer/previous/containerd"), true) // the restart is owed
}

func TestANewNodeDoesNotCopyAnUnsupportedVersion(t *testing.T) {
	for version, want := range map[string]string{"1.7.24-1": "-- containerd runc\n", "1.7.28-1": "containerd=1.7.28-1"} {
		model, m := hosttest.New(t), offering(t, "1.7.29-1")
		model.Fake("dpkg-query", "echo installed containerd "+version+" amd64")
		packages := resource.NewPackages(m.Host())
		packages.References, packages.Copied = []*host.Host{model.Host()}, []string{"containerd", "runc"}
		hosttest.WantEqual(t, engine.Converge(t.Context(), Install(m.Host(), at34(), packages)), nil)
		hosttest.WantText(t, m.Calls("apt-get"), want)
	}
}

func TestTheUsersChoiceHolds(t *testing.T) {
	h := hosttest.New(t).Host()
	with := func(destination, source, unpack string) *inventory.Cluster {
		inv := at34()
		inv.Services.Thirdparties = map[string]inventory.Thirdparty{
			destination: {Selector: inventory.Selector{Nodes: []string{h.Name}}, Source: source, Unpack: unpack},
		}
		return inv
	}
	hosttest.WantEqual(t, Chosen(h, with("/opt/c.tgz", "http://m/containerd-1.7.2-linux-${arch}.tar.gz", "/usr")), "services.thirdparties./opt/c.tgz")
	hosttest.WantEqual(t, Chosen(h, with("/usr/bin/containerd", "http://m/c", "")), "services.thirdparties./usr/bin/containerd")
	hosttest.WantEqual(t, Chosen(h, with("/opt/s.tgz", "http://m/containerd-shim-spin-v2.tar.gz", "/usr/local/bin")), "")
	hosttest.WantEqual(t, len(Upstream(h, with("/usr/bin/runc", "http://m/runc", ""))), 1)

	for spec, refused := range map[string]bool{"containerd=1.4.*": true, "containerd.io-1.5*": true, "containerd.io-1.5.11": true, "containerd=1:1.6.*": false} {
		inv, m := at34(), offering(t, "1.6.20")
		inv.Services.Packages.Associations = map[string]any{"containerd": map[string]any{"package_name": spec}}
		_, err := Install(m.Host(), inv, resource.NewPackages(m.Host(), "iptables")).Check(t.Context())
		hosttest.WantEqual(t, diag.IsRefusal(err), refused)
	}
}

func TestABundleWithNoArchiveStillInstalls(t *testing.T) {
	h, offered := hosttest.New(t).Host(), map[string]string{"containerd": "1.6.20~ds1-1"}
	h.Bundle = &bundle.Archive{}
	hosttest.WantEqual(t, strings.Join(Packages(h, at34(), offered), " "), "containerd runc")
	h.Bundle.Files = map[string]bundle.File{archive(at34()).Key("amd64"): {}}
	hosttest.WantEqual(t, len(Packages(h, at34(), offered)), 0)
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

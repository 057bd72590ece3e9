package resource_test

import (
	"os"
	"path/filepath"
	"testing"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/resource"
)

func TestLocalSourceIsSentAndFollowed(t *testing.T) {
	m, folder := hosttest.New(t).Need("tar", "gzip"), t.TempDir()
	local := filepath.Join(folder, "a b-amd64.tgz")
	spec := thirdparty("/opt/a.tgz", inventory.Thirdparty{
		Source: filepath.Join(folder, "a b-${arch}.tgz"), LocalName: "a b-${arch}.tgz", Unpack: "/usr/local",
	})
	for _, step := range [][2]string{{"one", "fetch"}, {"the second", "replace with"}} {
		must(t, os.WriteFile(local, []byte(hosttest.Archive(t, map[string]string{"bin/a": step[0]})), 0o600))
		m.Converge(download(spec), "download /opt/a.tgz "+step[1]+" a b-amd64.tgz")
		hosttest.WantEqual(t, m.Read("/usr/local/bin/a"), step[0])
	}

	// A colleague who lacks the file can still work with hosts that have it.
	must(t, os.Remove(local))
	m.Converge(download(spec))
	m.Remove("/var/lib/installer")
	spec.SHA256, spec.Unpack = hosttest.SHA256(m.Read(spec.Path)), ""
	must(t, resource.RequireLocal(t.Context(), m.Host(), spec))
	m.Converge(download(spec))
}

func TestLocalSourceThatCannotBeSentIsRefused(t *testing.T) {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "tool"), []byte("new"), 0o600))
	for _, c := range []struct{ name, digest, present, want string }{
		{name: "absent", want: "no such file"},
		{name: "absent", present: "old", want: "no such file"},
		{name: "absent", present: "old", digest: hosttest.SHA256("new"), want: "no such file"},
		{name: "tool", digest: hosttest.SHA256("other"), want: "wrong checksum"},
		{name: ".", want: "not a regular file"},
	} {
		m := hosttest.New(t)
		spec := thirdparty("/opt/tool", inventory.Thirdparty{
			Source: filepath.Join(folder, c.name), LocalName: c.name, SHA256: c.digest,
		})
		if c.present != "" {
			m.Write(spec.Path, c.present)
		}
		_, err := resource.NewDownload(m.Host(), spec).Check(t.Context())
		hosttest.WantError(t, err, "must be sent from this machine", c.want)
		hosttest.WantEqual(t, diag.IsRefusal(err), true)
		hosttest.WantError(t, resource.RequireLocal(t.Context(), m.Host(), spec), c.want)
	}
}

func TestLocalProgramIsStagedAndPromoted(t *testing.T) {
	m, local := hosttest.New(t), filepath.Join(t.TempDir(), "kubelet")
	final := thirdparty(layout.Kubelet, inventory.Thirdparty{Source: local, LocalName: "kubelet"})
	must(t, os.WriteFile(local, []byte("old"), 0o600))
	must(t, m.Try(t.Context(), download(final)))

	must(t, os.WriteFile(local, []byte("the next"), 0o600))
	staged := final
	staged.Path = layout.Staged + "/v1.33.4/kubelet"
	must(t, m.Try(t.Context(), download(staged)))
	m.Converge(func(h *host.Host) engine.Action { return resource.Promote(h, staged, final) },
		"download /usr/bin/kubelet replace with kubelet")
	hosttest.WantEqual(t, m.Read(final.Path), "the next")
}

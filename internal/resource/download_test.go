package resource_test

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/resource"
)

type mirror struct {
	url      string
	requests atomic.Int64
}

// serve needs a password for the files under /private.
func serve(t *testing.T, files map[string]string) *mirror {
	m := &mirror{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.requests.Add(1)
		_, password, _ := r.BasicAuth()
		switch content, found := files[r.URL.Path]; {
		case strings.HasPrefix(r.URL.Path, "/private") && (password != "hunter2" || r.URL.RawQuery != "token=s3cret"):
			w.WriteHeader(http.StatusUnauthorized)
		case !found:
			http.NotFound(w, r)
		default:
			_, _ = w.Write([]byte(content))
		}
	}))
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func download(spec resource.Download) hosttest.Build {
	return func(h *host.Host) engine.Action { return resource.NewDownload(h, spec) }
}

func TestDownload(t *testing.T) {
	m := hosttest.New(t).Need("curl")
	site := serve(t, map[string]string{
		"/amd64/tool": "v1", "/amd64/tool.sha256": hosttest.SHA256("v1"),
		"/copy/tool": "v1", "/copy/tool.sha256": hosttest.SHA256("x") + "  other\r\n" + strings.ToUpper(hosttest.SHA256("v1")) + " *out/tool\r\n",
	})
	spec := resource.Download{Path: "/usr/bin/my tool", Source: site.url + "/${arch}/tool", Mode: 0o700}
	m.Converge(download(spec), "download /usr/bin/my tool fetch "+site.url+"/amd64/tool")
	hosttest.WantEqual(t, m.Read(spec.Path), "v1")
	hosttest.WantEqual(t, m.Mode(spec.Path), 0o700)

	site.requests.Store(0)
	m.Trips()
	hosttest.WantEqual(t, len(m.Plan(download(spec))), 0)
	hosttest.WantEqual(t, m.Trips(), 1)
	m.Shell("touch -d 2001-01-01 '/usr/bin/my tool'")
	m.Converge(download(spec))
	m.Shell("chmod 644 '/usr/bin/my tool'")
	m.Converge(download(spec), "download /usr/bin/my tool mode 0644 becomes 0700")
	hosttest.WantEqual(t, site.requests.Load(), 0)

	m.Write(spec.Path, "v0")
	m.Converge(download(spec), "download /usr/bin/my tool replace with "+site.url+"/amd64/tool")
	spec.Source = site.url + "/copy/tool"
	m.Converge(download(spec))
	m.Remove("/var/lib/installer")
	m.Converge(download(spec))
	spec.SHA1 = "5a6df720540c20d95d530d3fd6885511223d5d20"
	m.Converge(download(spec))
	hosttest.WantEqual(t, m.Shell("ls -A /usr/bin"), "my tool\n")
}

func TestFailedDownloadKeepsTheOldFile(t *testing.T) {
	m := hosttest.New(t).Need("curl", "tar")
	site := serve(t, map[string]string{"/tool": "new", "/page": "new", "/page.sha256": "<html>"})
	m.Write("/usr/bin/tool", "old")
	right, wrong := hosttest.SHA256("new"), hosttest.SHA256("other")
	for _, c := range []struct {
		spec resource.Download
		want []string
	}{
		{resource.Download{Source: "/absent", SHA256: right}, []string{site.url + "/absent", "404"}},
		{resource.Download{Source: "/tool", SHA256: wrong}, []string{site.url + "/tool", right, wrong}},
		{resource.Download{Source: "/tool"}, []string{"no sha256 is given", "/tool.sha256", "404"}},
		{resource.Download{Source: "/page"}, []string{"holds no SHA-256 for page"}},
		{resource.Download{Source: "/tool", SHA256: right, Unpack: "/usr/bin"}, []string{"tar"}},
	} {
		c.spec.Path, c.spec.Source = "/usr/bin/tool", site.url+c.spec.Source
		hosttest.WantError(t, m.Try(t.Context(), download(c.spec)), c.want...)
		hosttest.WantEqual(t, m.Read("/usr/bin/tool")+m.Shell("ls -A /usr/bin"), "oldtool\n")
	}
	m.Fake("curl", "echo 'curl: (23) Failure writing output to destination' >&2; exit 23")
	hosttest.WantError(t, m.Try(t.Context(), download(resource.Download{Path: "/usr/bin/tool", Source: site.url, SHA256: right})), "disk")
}

func TestDownloadKeepsCredentialsToItself(t *testing.T) {
	m := hosttest.New(t).Need("curl")
	site := serve(t, map[string]string{"/private/tool": "v1", "/private/tool.sha256": hosttest.SHA256("v1")})
	m.Shell(`mv "$ROOT/bin/curl" "$ROOT/bin/real-curl"`)
	m.Fake("curl", `exec real-curl "$@"`)
	base := strings.Replace(site.url, "//", "//me:hunter2@", 1)
	m.Converge(download(resource.Download{Path: "/opt/tool", Source: base + "/private/tool?token=s3cret"}), "download /opt/tool fetch "+site.url+"/private/tool")
	err := m.Try(t.Context(), download(resource.Download{Path: "/opt/other", Source: base + "/private/absent?token=s3cret"}))
	hosttest.WantText(t, fmt.Sprint(err, m.Calls("curl"), m.Shell("cat /var/lib/installer/downloads/*")), "404", "!hunter2", "!s3cret")
}

func TestArchivesAreUnpackedWatchedAndRemoved(t *testing.T) {
	m := hosttest.New(t).Need("curl", "tar", "gzip")
	archives := map[string]string{
		"/1": hosttest.Archive(t, map[string]string{"bin/a": "1", "bin/old one": "1"}),
		"/2": hosttest.Archive(t, map[string]string{"./bin/a": "2"}),
	}
	site := serve(t, archives)
	set := func(versions ...string) hosttest.Build {
		var specs []resource.Download
		for _, version := range versions {
			specs = append(specs, resource.Download{Path: "/opt/a.tgz", Source: site.url + version, SHA256: hosttest.SHA256(archives[version]), Unpack: "/usr/local"})
		}
		return func(h *host.Host) engine.Action { return resource.NewDownloads(h, "set", specs...) }
	}
	m.Write("/usr/local/bin/theirs", "")
	m.Converge(set("/1"), "download /opt/a.tgz fetch "+site.url+"/1")
	m.Remove("/usr/local/bin/old one")
	m.Converge(set("/1"), "download /opt/a.tgz unpack again: /usr/local/bin/old one is missing or was changed")
	m.Shell("touch -d '1 hour' /usr/local/bin/a")
	m.Converge(set("/1"), "download /opt/a.tgz unpack again: /usr/local/bin/a is missing or was changed")
	hosttest.WantEqual(t, site.requests.Load(), 1)

	m.Converge(set("/2"), "download /opt/a.tgz replace with "+site.url+"/2")
	hosttest.WantEqual(t, m.Shell("cat /usr/local/bin/a; ls -A /usr/local/bin"), "2a\ntheirs\n")
	m.Converge(set(), "download /opt/a.tgz remove")
	hosttest.WantEqual(t, m.Shell("find /usr/local /opt -type f"), "/usr/local/bin/theirs\n")
}

func TestPromoteUsesNoNetwork(t *testing.T) {
	for _, final := range []resource.Download{{}, {Mode: 0o700}} {
		m := hosttest.New(t).Need("curl")
		site := serve(t, map[string]string{"/kubelet": "new", "/kubelet.sha256": hosttest.SHA256("new")})
		staged := resource.Download{Path: "/var/lib/installer/staged/kubelet", Source: site.url + "/kubelet"}
		final.Path, final.Source = "/usr/bin/kubelet", staged.Source
		promote := func(h *host.Host) engine.Action { return resource.Promote(h, staged, final) }
		m.Write(final.Path, "old")
		hosttest.WantError(t, m.Try(t.Context(), promote), "has not been downloaded")

		must(t, m.Try(t.Context(), download(staged)))
		m.Converge(promote, "download /usr/bin/kubelet replace with "+staged.Source)
		hosttest.WantEqual(t, m.Read(final.Path), "new")
		hosttest.WantEqual(t, len(m.Plan(download(final)))+len(m.Plan(download(staged))), 0)
		hosttest.WantEqual(t, site.requests.Load(), 2)
	}
}

func TestZipIsUnpacked(t *testing.T) {
	unzip, err := exec.LookPath("unzip")
	if err != nil {
		t.Skip("unzip is not installed")
	}
	var archive strings.Builder
	writer := zip.NewWriter(&archive)
	must(t, writer.AddFS(fstest.MapFS{"bin/a": {Data: []byte("1"), Mode: 0o755}}))
	must(t, writer.Close())
	m := hosttest.New(t)
	m.Remove("/bin/unzip")
	must(t, os.Symlink(unzip, m.Path("/bin/unzip")))
	m.FakeCurl(map[string]string{"a": archive.String()})
	m.Converge(download(resource.Download{Path: "/opt/a", Source: "http://mirror/a", SHA256: hosttest.SHA256(archive.String()), Unpack: "/usr/local"}),
		"download /opt/a fetch http://mirror/a")
	hosttest.WantEqual(t, m.Read("/usr/local/bin/a"), "1")
}

package fetch

import (
	"context"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"installer/internal/bundle"
	"installer/internal/host/hosttest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// stocked returns a registry that has both:1 for two architectures with a layer in common, and one:1 for amd64.
func stocked(t *testing.T) (handler http.Handler, digestOfBoth string) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	handler = registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	host := serve(t, handler).Listener.Addr().String()
	layer := must(random.Layer(100, types.DockerLayer))
	var index v1.ImageIndex = empty.Index
	for _, arch := range []string{"arm64", "amd64"} {
		image := must(mutate.AppendLayers(must(mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch})), layer))
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}})
		must(0, remote.Write(must(name.ParseReference(host+"/one:1")), image))
	}
	must(0, remote.WriteIndex(must(name.ParseReference(host+"/both:1")), index))
	return handler, must(index.Digest()).String()
}

func client(t *testing.T, endpoints ...bundle.Endpoint) (*Client, *bundle.Writer) {
	w := must(bundle.Create(filepath.Join(t.TempDir(), "b.tar")))
	t.Cleanup(w.Discard)
	return &Client{Transport: &http.Transport{}, Stall: time.Minute, Endpoints: func(string) []bundle.Endpoint { return endpoints }}, w
}

func at(address string) bundle.Endpoint { return bundle.Endpoint{URL: must(url.Parse(address))} }

func TestImagesComeFromTheFirstMirrorThatHasThem(t *testing.T) {
	images, digest := stocked(t)
	c, w := client(t, at(serve(t, http.NotFoundHandler()).URL+"/v2"), at(serve(t, images).URL+"/v2"))
	for _, reference := range []string{"r.example/both:1", "r.example/both@" + digest} {
		for _, arch := range []string{"amd64", "arm64"} {
			hosttest.WantEqual(t, c.Image(t.Context(), w, reference, arch), nil)
			config := must(io.ReadAll(w.Read(must(w.Image(reference, arch)).Parts[0])))
			hosttest.WantText(t, string(config), `"architecture":"`+arch+`"`)
		}
	}
	both := w.Images["r.example/both:1"]
	hosttest.WantEqual(t, both["amd64"].Parts[1], both["arm64"].Parts[1])
	hosttest.WantError(t, c.Image(t.Context(), w, "r.example/one:1", "arm64"), "r.example/one:1 for arm64", "only for amd64")
	hosttest.WantError(t, c.Image(t.Context(), w, "r.example/both:2", "amd64"), "r.example/both:2", "404", "MANIFEST_UNKNOWN")
}

func TestPrivateMirror(t *testing.T) {
	images, _ := stocked(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rest, prefixed := strings.CutPrefix(r.URL.Path, "/v2/proxy/")
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.Header().Set("WWW-Authenticate", `Basic realm="mirror"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if !prefixed || r.Header.Get("X-Site") != "a" || rest != "" && r.URL.Query().Get("ns") != "r.example" {
			w.WriteHeader(http.StatusBadRequest)
		} else {
			r.URL.Path = "/v2/" + rest
			images.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	pull := func(change func(*bundle.Endpoint)) error {
		endpoint := at(server.URL + "/v2/proxy")
		endpoint.Header, endpoint.CAFiles, endpoint.Username, endpoint.Password = http.Header{"X-Site": {"a"}}, []string{"/etc/ca.crt"}, "me", "hunter2"
		change(&endpoint)
		c, w := client(t, endpoint)
		c.ReadCA = func(context.Context, string) ([]byte, error) {
			return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), nil
		}
		return c.Image(t.Context(), w, "r.example/one:1", "amd64")
	}
	hosttest.WantEqual(t, pull(func(*bundle.Endpoint) {}), nil)
	hosttest.WantEqual(t, pull(func(e *bundle.Endpoint) { e.CAFiles, e.SkipVerify = nil, true }), nil)
	hosttest.WantError(t, pull(func(e *bundle.Endpoint) { e.CAFiles = nil }), "certificate")
	hosttest.WantError(t, pull(func(e *bundle.Endpoint) { e.Password = "sesame" }), server.URL, "401", "!sesame")
}

func TestADamagedLayerIsNotStored(t *testing.T) {
	images, _ := stocked(t)
	c, w := client(t, at(serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		images.ServeHTTP(answer, r)
		body := answer.Body.Bytes()
		if strings.HasPrefix(string(body), "\x1f\x8b") {
			body[20]++
		}
		w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
		_, _ = w.Write(body)
	})).URL+"/v2"))
	hosttest.WantError(t, c.Image(t.Context(), w, "r.example/one:1", "amd64"), "checksum")
	hosttest.WantEqual(t, len(w.Images), 0)
}

func TestGetGivesUpAndKeepsSecrets(t *testing.T) {
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	c, _ := client(t)
	c.Stall = time.Millisecond
	hosttest.WantError(t, c.Get(t.Context(), server.URL, io.Discard), "nothing has arrived")
	server.Close()
	hosttest.WantError(t, c.Get(t.Context(), server.URL+"?token=s3cret", io.Discard), "refused", "!s3cret")
}

func TestTheLoginToDockerHubIsFound(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("HOME", folder)
	t.Setenv("DOCKER_CONFIG", folder)
	const stored = `{"auths": {"https://index.docker.io/v1/": {"username": "me", "password": "hunter2"}}}`
	must(0, os.WriteFile(filepath.Join(folder, "config.json"), []byte(stored), 0o600))
	for server, want := range map[string]string{"registry-1.docker.io": "me", "r.example": ""} {
		found := must(dockerLogins{}.Resolve(must(name.NewRegistry(server)).Repo("library/busybox")))
		hosttest.WantEqual(t, must(found.Authorization()).Username, want)
	}
}

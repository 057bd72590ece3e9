package plugins

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"sigs.k8s.io/yaml"

	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kube/object"
	"installer/internal/web"
)

const (
	maxDownload = 256 << 20 // the index of a large chart repository
	// downloadTimeout ends a transfer that has stalled.
	downloadTimeout = 10 * time.Minute
	chartLayer      = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

// Artifact is a manifest or a chart's archive that is not on this machine.
type Artifact struct {
	// URL is a file's, a chart repository's if Chart is set, or an oci:// reference. It may hold a password.
	URL            string
	Chart, Version string
	// SHA256 is empty where the repository or registry vouches for the content, or nothing does.
	SHA256  string
	IsChart bool
}

// String names the artifact without credentials.
func (a Artifact) String() string {
	return strings.Join(strings.Fields(public(a.URL)+" "+a.Chart+" "+a.Version), " ")
}

// Key identifies the content, and is fit to name a file. With a digest, it is the same for every mirror.
func (a Artifact) Key() string {
	if a.SHA256 != "" {
		return strings.ToLower(a.SHA256)
	}
	_, query, _ := strings.Cut(a.URL, "?")
	return digest([]byte(a.String() + query))
}

// Fetch returns an artifact's content. Its caller checks the digest.
type Fetch func(context.Context, Artifact) ([]byte, error)

// Download returns a Fetch that uses the network, and keeps what it has verified in a folder.
func Download(inv *inventory.Cluster, cache string) Fetch {
	return func(ctx context.Context, a Artifact) ([]byte, error) {
		path := filepath.Join(cache, a.Key())
		if data, err := os.ReadFile(path); err == nil && verify(data, a.SHA256) == nil {
			return data, nil
		}
		engine.Note(ctx, "downloading %s", a)
		d := downloader{web.Client(inv), inv.Registry.Credentials, inv.Registry.Thirdparties}
		defer d.client.CloseIdleConnections()
		data, err := d.verified(ctx, a)
		if _, unreachable := errors.AsType[net.Error](err); unreachable {
			return nil, fmt.Errorf("%w\nIt is this machine that downloads it: "+
				"set HTTPS_PROXY here, or give the plugin a mirror or a local file as its source", err)
		} else if err != nil {
			return nil, err
		}
		if a.SHA256 != "" || a.Version != "" { // what is at a bare URL may change
			if err := store(path, data); err != nil {
				engine.Warn(ctx, "%s is not cached: %v", a, err)
			}
		}
		return data, nil
	}
}

func store(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	partial := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := os.WriteFile(partial, data, 0o600); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

type downloader struct {
	client *http.Client
	logins []inventory.Credential
	mirror string
}

func (d downloader) fromSource(ctx context.Context, a Artifact) ([]byte, error) {
	stalled := fmt.Errorf("it has not ended in %s", downloadTimeout)
	limited, cancel := context.WithTimeoutCause(ctx, downloadTimeout, stalled)
	defer cancel()
	data, err := d.artifact(limited, a)
	if err != nil {
		return nil, err
	}
	return data, verify(data, a.SHA256)
}

func (d downloader) artifact(ctx context.Context, a Artifact) ([]byte, error) {
	switch {
	case strings.HasPrefix(a.URL, "oci://"):
		return d.fromRegistry(ctx, a)
	case a.Chart != "":
		return d.fromRepository(ctx, a)
	}
	return d.get(ctx, a.URL)
}

func (d downloader) get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	response, err := d.client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // the wrapper repeats the URL, with its query
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answers %s", response.Status)
	}
	return readLimited(response.Body)
}

func readLimited(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, maxDownload+1))
	if len(data) > maxDownload {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxDownload>>20)
	}
	return data, err
}

// fromRepository checks the archive against the digest in the repository's index.
func (d downloader) fromRepository(ctx context.Context, a Artifact) ([]byte, error) {
	base, err := url.Parse(a.URL)
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	base = base.JoinPath("index.yaml")
	text, err := d.get(ctx, base.String())
	if err != nil {
		return nil, fmt.Errorf("index.yaml: %w", err)
	}
	var index struct {
		Entries map[string][]struct {
			Version, Digest string
			URLs            []string
		}
	}
	if err := yaml.Unmarshal(text, &index); err != nil {
		return nil, fmt.Errorf("index.yaml: %w", err)
	}
	for _, entry := range index.Entries[a.Chart] {
		if strings.TrimPrefix(entry.Version, "v") != strings.TrimPrefix(a.Version, "v") || len(entry.URLs) == 0 {
			continue
		}
		if entry.Digest == "" && a.SHA256 == "" {
			return nil, errors.New("the repository gives no digest for it; set sha256")
		}
		archive, err := base.Parse(entry.URLs[0])
		if err != nil {
			return nil, fmt.Errorf("index.yaml: %w", err)
		}
		if archive.Scheme == base.Scheme && archive.Host == base.Host {
			archive.User = base.User
		}
		data, err := d.artifact(ctx, Artifact{URL: archive.String()})
		if err != nil {
			return nil, err
		}
		return data, verify(data, strings.TrimPrefix(entry.Digest, "sha256:"))
	}
	return nil, fmt.Errorf("the repository lacks this version; it has %d others of the chart", len(index.Entries[a.Chart]))
}

// fromRegistry leaves it to the library to check the layer against its digest.
func (d downloader) fromRegistry(ctx context.Context, a Artifact) ([]byte, error) {
	text := strings.TrimPrefix(public(a.URL), "oci://")
	if a.Version != "" {
		text += ":" + strings.ReplaceAll(a.Version, "+", "_") // as Helm tags it
	}
	reference, err := name.ParseReference(text)
	if err != nil {
		return nil, err
	}
	login, host := remote.WithAuthFromKeychain(authn.DefaultKeychain), text[:max(strings.Index(text, "/"), 0)]
	for _, credential := range d.logins {
		if slices.Contains(credential.Hosts, host) {
			login = remote.WithAuth(&authn.Basic{Username: credential.Username, Password: credential.Password.Reveal()})
		}
	}
	image, err := remote.Image(reference, remote.WithContext(ctx), remote.WithTransport(d.client.Transport), login)
	if err != nil {
		return nil, err
	}
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	for _, layer := range layers {
		if kind, _ := layer.MediaType(); kind == chartLayer {
			content, err := layer.Compressed()
			if err != nil {
				return nil, err
			}
			defer content.Close()
			return readLimited(content)
		}
	}
	return nil, errors.New("it is not a Helm chart")
}

// public leaves out the parts of a URL that may be secret.
func public(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return "a malformed URL"
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}

func verify(data []byte, want string) error {
	if got := digest(data); want != "" && !strings.EqualFold(got, want) {
		return fmt.Errorf("its SHA-256 is %s, not %s", got, want)
	}
	return nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func digestOf(values ...any) string { return digest(object.Encode(values)) }

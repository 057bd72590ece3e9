package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"installer/internal/bundle"
)

// Image adds an image for one architecture to a bundle. The reference is a full one, with its registry.
func (c *Client) Image(ctx context.Context, w *bundle.Writer, reference, arch string) error {
	registry, rest, _ := strings.Cut(reference, "/")
	var failures []error
	for _, endpoint := range c.Endpoints(registry) {
		image, err := c.find(ctx, endpoint, registry, rest, arch)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s://%s: %w", endpoint.URL.Scheme, endpoint.URL.Host, err))
			continue
		}
		stored, err := store(w, image)
		if failures = []error{err}; err == nil {
			w.AddImage(reference, arch, stored)
			return nil
		}
		break
	}
	return fmt.Errorf("pulling %s for %s: %w", reference, arch,
		cmp.Or(errors.Join(failures...), errors.New("it has no registry")))
}

func (c *Client) find(ctx context.Context, endpoint bundle.Endpoint, registry, rest, arch string) (v1.Image, error) {
	var options []name.Option
	if endpoint.URL.Scheme == "http" {
		options = append(options, name.Insecure)
	}
	host, err := name.NewRegistry(endpoint.URL.Host, options...)
	if err != nil {
		return nil, err
	}
	// Parsed whole, a reference would lose a host name that has no dot.
	repository, digest, pinned := strings.Cut(rest, "@")
	repository, tag, _ := strings.Cut(repository, ":")
	var reference name.Reference = host.Repo(repository).Tag(tag)
	if pinned {
		reference = host.Repo(repository).Digest(digest)
	}
	transport, err := c.transportTo(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	image, err := remote.Image(reference, remote.WithContext(ctx), login(endpoint),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}),
		remote.WithTransport(mirrorTransport{stallTimeout{transport, c.Stall}, endpoint, registry}))
	if err != nil {
		return nil, err
	}
	config, err := image.ConfigFile()
	if err == nil && config.Architecture != arch {
		err = fmt.Errorf("it has that image only for %s", config.Architecture)
	}
	return image, err
}

// login falls back on what `docker login` has stored.
func login(e bundle.Endpoint) remote.Option {
	config := authn.AuthConfig{Username: e.Username, Password: e.Password, Auth: e.Auth, IdentityToken: e.IdentityToken}
	if config == (authn.AuthConfig{}) {
		return remote.WithAuthFromKeychain(dockerLogins{})
	}
	return remote.WithAuth(authn.FromConfig(config))
}

// dockerLogins finds Docker Hub's login, which is not stored under the name of the server that has its images.
type dockerLogins struct{}

func (dockerLogins) Resolve(server authn.Resource) (authn.Authenticator, error) {
	found, err := authn.DefaultKeychain.Resolve(server)
	if found == authn.Anonymous && server.RegistryStr() == "registry-1.docker.io" {
		return authn.DefaultKeychain.Resolve(name.MustParseReference("docker.io/library/any").Context())
	}
	return found, err
}

func (c *Client) transportTo(ctx context.Context, endpoint bundle.Endpoint) (*http.Transport, error) {
	if len(endpoint.CAFiles) == 0 && !endpoint.SkipVerify {
		return c.Transport, nil
	}
	transport := c.Transport.Clone()
	config := cmp.Or(transport.TLSClientConfig, &tls.Config{})
	config.InsecureSkipVerify, config.RootCAs = endpoint.SkipVerify, cmp.Or(config.RootCAs, x509.NewCertPool()).Clone()
	for _, path := range endpoint.CAFiles {
		certificates, err := c.ReadCA(ctx, path)
		if err != nil {
			return nil, err
		}
		config.RootCAs.AppendCertsFromPEM(certificates)
	}
	transport.TLSClientConfig = config
	return transport, nil
}

// mirrorTransport sends the registry client's requests like containerd: with the endpoint's scheme, path and headers,
// and naming the registry that a mirror stands for.
type mirrorTransport struct {
	next     http.RoundTripper
	endpoint bundle.Endpoint
	registry string
}

func (t mirrorTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	rest, isAPI := strings.CutPrefix(request.URL.Path, "/v2/")
	// A token service may be under /v2 too.
	isAPI = isAPI && (rest == "" || strings.Contains(rest, "/manifests/") || strings.Contains(rest, "/blobs/"))
	if redirected := request.Response != nil; redirected || !isAPI || request.URL.Host != t.endpoint.URL.Host {
		return t.next.RoundTrip(request)
	}
	request = request.Clone(request.Context())
	request.URL.Scheme, request.URL.Path = t.endpoint.URL.Scheme, t.endpoint.URL.Path+"/"+rest
	if rest != "" && request.URL.Host != t.registry && request.URL.Host != "registry-1."+t.registry {
		request.URL.RawQuery = "ns=" + t.registry
	}
	maps.Copy(request.Header, t.endpoint.Header)
	return t.next.RoundTrip(request)
}

// store keeps an image's bytes as they are, so that its digests stay the registry's.
func store(w *bundle.Writer, image v1.Image) (stored bundle.Image, err error) {
	manifest, failure := image.Manifest()
	raw, err := image.RawManifest()
	mediaType, untyped := image.MediaType()
	if err := errors.Join(failure, err, untyped); err != nil {
		return stored, err
	}
	stored.MediaType = string(mediaType)
	if stored.Manifest, err = w.AddBytes(raw); err != nil {
		return stored, err
	}
	for _, part := range append([]v1.Descriptor{manifest.Config}, manifest.Layers...) {
		blob := bundle.Blob{SHA256: part.Digest.Hex, Size: part.Size}
		if !w.Has(blob) {
			if blob, err = w.Add(func(out io.Writer) error { return copyPart(out, image, part) }); err != nil {
				return stored, err
			}
		}
		stored.Parts = append(stored.Parts, blob)
	}
	return stored, nil
}

// copyPart fails if the content does not have its digest.
func copyPart(out io.Writer, image v1.Image, part v1.Descriptor) error {
	layer, err := image.LayerByDigest(part.Digest)
	if err != nil {
		return err
	}
	content, err := layer.Compressed()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(out, content)
	return err
}

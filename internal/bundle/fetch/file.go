// Package fetch downloads a bundle's files and images on the operator's machine.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"installer/internal/bundle"
)

// Client downloads as the hosts would.
type Client struct {
	Transport *http.Transport
	// Stall is how long a transfer may stand still.
	Stall time.Duration
	// Endpoints returns the servers to try for a registry's images.
	Endpoints func(registry string) []bundle.Endpoint
	// ReadCA returns one of an endpoint's CAFiles.
	ReadCA func(ctx context.Context, path string) ([]byte, error)
}

// Get writes what is at a URL. The error does not repeat the URL, which may hold a secret.
func (c *Client) Get(ctx context.Context, address string, out io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return withoutURL(err)
	}
	// Left to itself, Go would ask for gzip and then unpack a .tar.gz that is served with that encoding.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := (&http.Client{Transport: stallTimeout{c.Transport, c.Stall}}).Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return bundle.StatusError(response.StatusCode)
	}
	_, err = io.Copy(out, response.Body)
	return err
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// stallTimeout ends a response whose body stops coming.
type stallTimeout struct {
	next  http.RoundTripper
	stall time.Duration
}

func (t stallTimeout) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = watchedBody{response.Body, t.stall, cancel}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	stall  time.Duration
	cancel context.CancelCauseFunc
}

func (b watchedBody) Read(p []byte) (int, error) {
	defer time.AfterFunc(b.stall, func() { b.cancel(fmt.Errorf("nothing has arrived for %s", b.stall)) }).Stop()
	return b.ReadCloser.Read(p)
}

func (b watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

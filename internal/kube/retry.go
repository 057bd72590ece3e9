package kube

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"time"

	"installer/internal/engine"
)

const retryFor = time.Minute

// verdictPath matches requests whose 429 or 5xx is the answer, not a fault: an eviction that a budget refuses,
// a health probe, and discovery of an aggregated API whose backend is down.
var verdictPath = regexp.MustCompile(
	`/pods/[^/]+/eviction$|/proxy/healthz$|^/(readyz|livez|healthz)(/|$)|^/apis/[^/]+/[^/]+$`)

// retrying repeats requests through a restart of an API server or a change of etcd's leader, which shows as a 5xx.
// A write whose answer was lost is repeated too, and may then meet AlreadyExists, NotFound or a conflict.
type retrying struct {
	next  http.RoundTripper
	limit time.Duration
}

func (r retrying) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, deadline := request.Context(), time.Now().Add(r.limit)
	if err := engine.MayChange(ctx); err != nil && request.Method != http.MethodGet {
		return nil, err
	}
	repeatable := request.Body == nil || request.GetBody != nil
	var reason error
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		response, err := r.attempt(request)
		if err != nil && ctx.Err() != nil && reason != nil {
			return nil, fmt.Errorf("%w: %w", reason, ctx.Err())
		}
		if !repeatable || ctx.Err() != nil || !transient(request, response, err) || time.Now().After(deadline) {
			return response, err
		}
		if reason = err; err == nil {
			reason = fmt.Errorf("the API server answered %s", response.Status)
			var status struct{ Message string } // it names the cause, such as a webhook that does not answer
			if json.NewDecoder(response.Body).Decode(&status) == nil && status.Message != "" {
				reason = fmt.Errorf("%w: %s", reason, status.Message)
			}
			_ = response.Body.Close()
		}
		engine.Note(ctx, "retrying a request to the API: %v", reason)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", reason, ctx.Err())
		}
		if request.Body != nil {
			request = request.Clone(ctx)
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// attempt reads the whole answer unless it is a stream, so that a connection lost halfway is retried too.
func (r retrying) attempt(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// client-go would obey this with ten more rounds of ours.
	response.Header.Del("Retry-After")
	if query := request.URL.Query(); query.Has("watch") || query.Has("follow") {
		return response, nil
	}
	body, err := io.ReadAll(response.Body)
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

func transient(request *http.Request, response *http.Response, err error) bool {
	if err != nil {
		// A certificate that either side rejects will be rejected again.
		network, ok := errors.AsType[*net.OpError](err)
		alerted := ok && network.Op == "remote error"
		return !alerted && !errors.As(err, new(*tls.CertificateVerificationError))
	}
	busy := response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError
	return busy && !verdictPath.MatchString(request.URL.Path)
}

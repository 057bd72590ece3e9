package kube

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

// apiServer serves handler over HTTP/2 with a certificate for name, and returns an admin.conf that trusts it.
func apiServer(t *testing.T, name string, handler http.HandlerFunc) (adminConf []byte, dial func(context.Context) (net.Conn, error)) {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey(name, nil, nil)
	server := httptest.NewUnstartedServer(must(handler, err))
	server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(certificate, key))}, ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	encode := base64.StdEncoding.EncodeToString
	return fmt.Appendf(nil, `current-context: c
contexts: [{name: c, context: {cluster: c, user: c}}]
clusters: [{name: c, cluster: {server: "https://127.0.0.1:1", certificate-authority-data: %s}}]
users: [{name: c, user: {client-certificate-data: %[1]s, client-key-data: %s}}]`, encode(certificate), encode(key)),
		func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
		}
}

func TestWritesRideOutFaults(t *testing.T) {
	var dials, requests atomic.Int32
	adminConf, dial := apiServer(t, serverName, func(w http.ResponseWriter, r *http.Request) {
		if body := must(io.ReadAll(r.Body)); !strings.Contains(string(body), "fresh") || r.ProtoMajor != 2 {
			t.Errorf("got %q over %s", body, r.Proto)
		}
		w.Header().Set("Content-Type", "application/json")
		switch requests.Add(1) {
		case 1:
			http.Error(w, "etcdserver: leader changed", http.StatusInternalServerError)
		case 2:
			_, _ = io.WriteString(w, `{"kind":`)
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		default:
			_, _ = io.WriteString(w, `{"kind":"Node","apiVersion":"v1","metadata":{"name":"fresh"}}`)
		}
	})
	c := must(Connect(adminConf, func(ctx context.Context) (net.Conn, error) {
		if dials.Add(1) == 1 {
			return nil, errors.New("tunnel is down")
		}
		return dial(ctx)
	}))
	defer c.Close()
	node, err := c.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "fresh"}}, metav1.CreateOptions{})
	if err != nil || node.Name != "fresh" || requests.Load() != 3 || dials.Load() != 2 {
		t.Errorf("error %v after %d requests and %d dials", err, requests.Load(), dials.Load())
	}
}

func TestWrongCertificateFailsAtOnce(t *testing.T) {
	var dials atomic.Int32
	adminConf, dial := apiServer(t, "other", func(http.ResponseWriter, *http.Request) { t.Error("the request was sent") })
	c := must(Connect(adminConf, func(ctx context.Context) (net.Conn, error) { dials.Add(1); return dial(ctx) }))
	_, err := c.JoinTokens(t.Context())
	if wantError(t, err, "not kubernetes"); dials.Load() != 1 {
		t.Errorf("dialled %d times", dials.Load())
	}
}

func TestRequestedRemovedAPIs(t *testing.T) {
	c := must(Connect(apiServer(t, serverName, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `# TYPE apiserver_requested_deprecated_apis gauge
apiserver_requested_deprecated_apis{group="",removed_release="",resource="componentstatuses",subresource="",version="v1"} 1
apiserver_requested_deprecated_apis{group="flow.k8s.io",removed_release="1.32",resource="flows",subresource="",version="v1beta3"} 1
apiserver_requested_deprecated_apis{group="flow.k8s.io",removed_release="1.32",resource="flows",subresource="status",version="v1beta3"} 1
other{removed_release="1.33"} 1
`)
	})))
	defer c.Close()
	if got := fmt.Sprintf("%q", must(c.RequestedRemovedAPIs(t.Context()))); got != `map["1.32":["flow.k8s.io/v1beta3 flows"]]` {
		t.Errorf("got %s", got)
	}
}

// answering gives every request the same status.
type answering int

func (a answering) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: int(a), Header: http.Header{"Retry-After": {"10"}}, Body: http.NoBody}, nil
}

func TestWhichAnswersAreRetried(t *testing.T) {
	for _, c := range []struct {
		path    string
		status  answering
		retried bool
	}{
		{"/api/v1/nodes", 429, true},
		{"/apis/apps/v1/deployments", 503, true},
		{"/api/v1/nodes", 403, false},
		{"/api/v1/namespaces/n/pods/p/eviction", 429, false},
		{"/readyz", 500, false},
		{"/apis/metrics.k8s.io/v1beta1", 503, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			response := must(retrying{c.status, retryFor}.RoundTrip(must(http.NewRequestWithContext(t.Context(), http.MethodGet, c.path, nil))))
			must(0, response.Body.Close())
			if took := time.Since(start); (took > 0) != c.retried || took > retryFor+time.Second || response.Header.Get("Retry-After") != "" {
				t.Errorf("%d for %s took %s", c.status, c.path, took)
			}
		})
	}
}

// muted is a connection whose peer has vanished without closing it.
type muted struct {
	net.Conn
	dead *atomic.Bool
}

func (m muted) Write(p []byte) (int, error) {
	if m.dead.Load() {
		return len(p), nil
	}
	return m.Conn.Write(p)
}

func TestSilentConnectionIsReplaced(t *testing.T) {
	var dead atomic.Bool
	adminConf, dial := apiServer(t, serverName, func(http.ResponseWriter, *http.Request) {})
	c := must(Connect(adminConf, func(ctx context.Context) (net.Conn, error) {
		conn, err := dial(ctx)
		if dead.Load() {
			return conn, err
		}
		return muted{conn, &dead}, err
	}))
	defer c.Close()
	c.transport.HTTP2.SendPingTimeout /= 50
	c.transport.HTTP2.PingTimeout /= 50
	for range 2 {
		must(c.RequestedRemovedAPIs(t.Context()))
		dead.Store(true)
	}
}

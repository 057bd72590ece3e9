package plugins

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	certutil "k8s.io/client-go/util/cert"

	"installer/internal/kube"
	"installer/internal/kube/object"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantText checks for each text, or for its absence if it starts with "!".
func wantText(t *testing.T, what, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if rest, absent := strings.CutPrefix(text, "!"); strings.Contains(got, rest) == absent {
			t.Errorf("%s: want %s in %s", what, text, got)
		}
	}
}

// sourceFile stores a manifest, and returns its path.
func sourceFile(t *testing.T, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "source.yaml")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

// objectsOf returns the objects of a set's manifests as JSON, in their order.
func objectsOf(t *testing.T, set *Set) string {
	t.Helper()
	must(t, set.Prepare(t.Context()))
	var objects []object.Object
	for _, p := range set.plugins {
		for _, s := range p.steps {
			if s, isManifest := s.(*manifestStep); isManifest {
				objects = append(objects, s.objects...)
			}
		}
	}
	return string(object.Encode(objects))
}

// answers is an API server that has a body for the last part of some paths.
type answers map[string]string

func (a answers) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, found := a[path.Base(request.URL.Path)]
	w.Header().Set("Content-Type", "application/json")
	if !found {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = w.Write([]byte(body))
}

func listOf(objects ...object.Object) string {
	return string(object.Encode(fields{"apiVersion": "v1", "kind": "List", "items": objects}))
}

func recordsOf(name string, r record) string {
	return string(object.Encode(object.New("v1", "Secret", "", recordsName, fields{"data": fields{name + recordSuffix: object.Encode(r)}})))
}

// serve returns a cluster whose API is a handler.
func serve(t *testing.T, handler http.Handler) Cluster {
	t.Helper()
	certificate, key, err := certutil.GenerateSelfSignedCertKey("kubernetes", nil, nil)
	must(t, err)
	pair, err := tls.X509KeyPair(certificate, key)
	must(t, err)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	server.StartTLS()
	t.Cleanup(server.Close)
	named := func(kind string, body fields) []any { return []any{fields{"name": "a", kind: body}} }
	client, err := kube.Connect(object.Encode(fields{
		"apiVersion": "v1", "kind": "Config", "current-context": "a",
		"contexts": named("context", fields{"cluster": "a", "user": "a"}),
		"clusters": named("cluster", fields{"server": "https://kubernetes", "certificate-authority-data": certificate}),
		"users":    named("user", fields{"client-certificate-data": certificate, "client-key-data": key}),
	}), func(ctx context.Context) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "tcp", server.Listener.Addr().String())
	})
	must(t, err)
	return Cluster{API: func(context.Context) (*kube.Client, error) { return client, nil }}
}

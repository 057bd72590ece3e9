package effects_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"installer/internal/kube"
	"installer/internal/overlay"
)

// identity is one certificate for the authority, the server and its client.
type identity struct{ certificate, key []byte }

func newIdentity(t *testing.T) identity {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{"kubernetes"}, NotAfter: time.Now().AddDate(1, 0, 0), IsCA: true, BasicConstraintsValid: true}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return identity{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})}
}

// api records requests and keeps the objects as they come. No controller runs, so no Deployment gets ready.
type api struct {
	*rehearsal
	objects sync.Map
	conns   chan net.Conn
	done    <-chan struct{}
}

func (a *api) Accept() (net.Conn, error) {
	select {
	case conn := <-a.conns:
		return conn, nil
	case <-a.done:
		return nil, net.ErrClosed
	}
}

func (a *api) Close() error   { return nil }
func (a *api) Addr() net.Addr { return &net.UnixAddr{} }

func (r *rehearsal) serveAPI(ctx context.Context) func(context.Context) (*kube.Client, error) {
	a := &api{rehearsal: r, conns: make(chan net.Conn), done: ctx.Done()}
	pair, _ := tls.X509KeyPair(r.identity.certificate, r.identity.key) // Connect reads the same pair
	server := &http.Server{Handler: a, ErrorLog: log.New(io.Discard, "", 0)}
	go func() {
		_ = server.Serve(tls.NewListener(a,
			&tls.Config{Certificates: []tls.Certificate{pair}, SessionTicketsDisabled: true, CurvePreferences: []tls.CurveID{tls.X25519}}))
	}()
	named := func(kind string, fields overlay.Document) []any {
		return []any{overlay.Document{"name": "a", kind: fields}}
	}
	adminConf, _ := json.Marshal(overlay.Document{
		"apiVersion": "v1", "kind": "Config", "current-context": "a", "contexts": named("context", overlay.Document{"cluster": "a", "user": "a"}),
		"clusters": named("cluster", overlay.Document{"server": "https://kubernetes", "certificate-authority-data": r.identity.certificate}),
		"users":    named("user", overlay.Document{"client-certificate-data": r.identity.certificate, "client-key-data": r.identity.key}),
	})
	client, err := kube.Connect(adminConf, func(context.Context) (net.Conn, error) {
		ours, theirs := net.Pipe()
		context.AfterFunc(ctx, func() { _ = theirs.Close() })
		select {
		case a.conns <- theirs:
			return ours, nil
		case <-a.done:
			return nil, net.ErrClosed
		}
	})
	return func(context.Context) (*kube.Client, error) { return client, err }
}

// kinds lists what the plugins make. One in brackets has no namespace.
func kinds() map[string]string {
	return map[string]string{
		"v1": "(Namespace) (Node) ConfigMap Secret Service Pod", "apps/v1": "Deployment DaemonSet StatefulSet ReplicaSet", "batch/v1": "Job",
		"policy/v1": "PodDisruptionBudget", "networking.k8s.io/v1": "Ingress (IngressClass)", "storage.k8s.io/v1": "(StorageClass)",
		"apiregistration.k8s.io/v1": "(APIService)", "crd.projectcalico.org/v1": "(IPPool) (BGPConfiguration) (BGPPeer)",
		"metallb.io/v1beta1":           "IPAddressPool L2Advertisement",
		"gateway.networking.k8s.io/v1": "(GatewayClass) Gateway", "gateway.envoyproxy.io/v1alpha1": "EnvoyProxy ClientTrafficPolicy",
	}
}

// discovery returns /api or /apis in the aggregated form.
func discovery(core bool) overlay.Document {
	var groups []any
	for _, apiVersion := range slices.Sorted(maps.Keys(kinds())) {
		group, version := path.Split(apiVersion)
		var resources []any
		for _, word := range strings.Fields(kinds()[apiVersion]) {
			kind, scope := strings.Trim(word, "()"), "Namespaced"
			if kind != word {
				scope = "Cluster"
			}
			resources = append(resources, overlay.Document{"resource": strings.ToLower(kind) + "s", "scope": scope, "responseKind": overlay.Document{"kind": kind}})
		}
		if core == (group == "") {
			groups = append(groups, overlay.Document{
				"metadata": overlay.Document{"name": strings.TrimSuffix(group, "/")}, "versions": []any{overlay.Document{"version": version, "resources": resources}},
			})
		}
	}
	return overlay.Document{"items": groups}
}

func (a *api) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	at := request.URL.Path
	body, _ := io.ReadAll(request.Body)
	w.Header().Set("Content-Type", "application/json")
	switch stored, found := a.objects.Load(at); {
	case at == "/api" || at == "/apis":
		w.Header().Set("Content-Type", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList")
		body, _ = json.Marshal(discovery(at == "/api"))
	case at == "/openapi/v2":
	case at == "/version":
		body = []byte(`{"major": "1", "minor": "34", "gitVersion": "v1.34.0"}`)
	case strings.Contains(at, "/secrets") && request.Header.Get("Content-Type") != "application/apply-patch+yaml" &&
		(request.Method != http.MethodGet || path.Base(at) == "secrets"):
		body = []byte("{}") // the records of plugins and releases repeat their inputs, which is no effect
	case request.Method != http.MethodGet:
		a.record(request.Method, at, string(body))
		a.objects.Store(at, body)
	case found:
		a.record(request.Method, at)
		body = stored.([]byte)
	case path.Base(at) == "pods":
		a.record(request.Method, at)
		body = []byte("{}")
	default:
		a.record(request.Method, at)
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = w.Write(body)
}

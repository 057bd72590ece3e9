package endpoint

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/kubeconfig"
	"installer/internal/layout"
	"installer/internal/remote"
)

const readTimeout = 5 * time.Second

// Watcher returns what reads from the API twice a second the way its clients do, through the shared endpoint,
// and reports the result when it is stopped. nodes has a control plane first.
func Watcher(config kubeadmconfig.Cluster, nodes []*host.Host) func(context.Context) (stop func()) {
	return func(ctx context.Context) func() {
		return watch(ctx, Internal(config, nodes[0]), nodes[0], nodes[len(nodes)-1])
	}
}

func watch(ctx context.Context, endpoint string, controlPlane, node *host.Host) (stop func()) {
	client, err := endpointClient(ctx, controlPlane, endpoint, node)
	if err != nil {
		engine.Warn(ctx, "the API's availability is not measured: %v", err)
		return func() {}
	}
	watching, cancel := context.WithCancel(ctx)
	var tally availability
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for tick := time.Tick(500 * time.Millisecond); watching.Err() == nil; <-tick {
			started := time.Now()
			if err := readOnce(watching, client, endpoint); watching.Err() == nil {
				tally.add(started, time.Now(), err == nil)
			}
		}
	}()
	return func() {
		cancel()
		<-ended
		engine.Notice(ctx, "API availability at %s: %s", endpoint, tally)
	}
}

// endpointClient connects from the node, or from the control plane if the node's sshd forbids that.
func endpointClient(ctx context.Context, server *host.Host, endpoint string, node *host.Host) (*http.Client, error) {
	from, err := firstToForward(ctx, endpoint, node, server)
	if err != nil {
		return nil, err
	}
	adminConf, err := server.ReadFile(ctx, layout.AdminConf)
	if err != nil {
		return nil, err
	}
	credentials, err := kubeconfig.Extract([]byte(adminConf))
	if err != nil {
		return nil, err
	}
	identity, err := tls.X509KeyPair(credentials.Certificate, credentials.Key)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(credentials.CA)
	return &http.Client{Timeout: readTimeout, Transport: &http.Transport{
		DisableKeepAlives: true, // each read passes the balancer anew
		TLSClientConfig:   &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{identity}, ServerName: "kubernetes"},
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return from.Dial(ctx, address)
		},
	}}, err
}

func firstToForward(ctx context.Context, address string, hosts ...*host.Host) (*host.Host, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for _, h := range hosts {
		conn, err := h.Dial(ctx, address)
		if err == nil {
			_ = conn.Close()
		}
		if !errors.Is(err, remote.ErrNoForwarding) {
			return h, nil
		}
	}
	return nil, fmt.Errorf("%w to %s", remote.ErrNoForwarding, address)
}

func readOnce(ctx context.Context, client *http.Client, endpoint string) error {
	url := "https://" + endpoint + "/api/v1/namespaces/default"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

type availability struct {
	reads, failed int
	downSince     time.Time
	longestGap    time.Duration
}

func (a *availability) add(started, ended time.Time, ok bool) {
	a.reads++
	if ok {
		a.downSince = time.Time{}
		return
	}
	a.failed++
	if a.downSince.IsZero() {
		a.downSince = started
	}
	a.longestGap = max(a.longestGap, ended.Sub(a.downSince))
}

func (a availability) String() string {
	text := fmt.Sprintf("%d of %d reads succeeded", a.reads-a.failed, a.reads)
	if a.failed > 0 {
		text += fmt.Sprintf("; the longest gap was %s", a.longestGap.Round(100*time.Millisecond))
	}
	return text
}

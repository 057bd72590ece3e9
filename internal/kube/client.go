// Package kube works with a cluster through its API. Every method is safe to repeat.
package kube

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"installer/internal/kubeconfig"
)

// serverName is in every API server's certificate, whichever one the tunnel reaches.
const serverName = "kubernetes"

// silenceKlog stops client-go from writing over our progress.
var silenceKlog = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Client is a connection to a cluster. Tests may make one by setting Interface alone.
type Client struct {
	kubernetes.Interface

	config    *rest.Config
	transport *http.Transport
	// dnsTurn keeps concurrent drains from each counting on the DNS replica that the other is evicting.
	dnsTurn sync.Mutex
	// watches counts those that are open.
	watches atomic.Int32
}

// Connect returns a Client with the credentials of adminConf, which reaches an API server only through dial.
// It connects on first use. A dead connection is dropped within ten seconds and dial is called again,
// and a request that meets a passing fault is retried for up to a minute, or until its context ends.
func Connect(adminConf []byte, dial func(ctx context.Context) (net.Conn, error)) (*Client, error) {
	silenceKlog()
	credentials, err := kubeconfig.Extract(adminConf)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{
		ServerName: serverName, CAData: credentials.CA, CertData: credentials.Certificate, KeyData: credentials.Key,
	}})
	if err != nil {
		return nil, fmt.Errorf("reading admin.conf: %w", err)
	}
	transport := &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, retryFor)
			defer cancel()
			return dial(ctx)
		},
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 5 * time.Second},
		// Until the first handshake shows that HTTP/2 is spoken, each waiting request would open its own tunnel.
		MaxConnsPerHost: 4,
	}
	config := &rest.Config{
		Host:           "https://" + serverName,
		Transport:      retrying{next: transport, limit: retryFor},
		UserAgent:      "installer",
		QPS:            -1,
		WarningHandler: rest.NoWarnings{},
	}
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &Client{Interface: clientset, config: config, transport: transport}, nil
}

// Config returns a configuration for other clients, such as a dynamic one, that shares this one's connection.
// It cannot carry exec or port-forward streams.
func (c *Client) Config() *rest.Config { return rest.CopyConfig(c.config) }

// Close drops the connections that are not in use. The next request dials again.
func (c *Client) Close() {
	if c.transport != nil {
		c.transport.CloseIdleConnections()
	}
}

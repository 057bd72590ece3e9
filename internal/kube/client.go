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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"installer/internal/kubeconfig"
)

// serverName is in every API server's certificate, whichever one the tunnel reaches.
const serverName = "kubernetes"

// FieldManager owns the fields that we write.
const FieldManager = "installer"

// SilenceKlog stops client-go from writing over our progress.
var SilenceKlog = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Client is a connection to a cluster. Tests may make one by setting Interface alone.
type Client struct {
	kubernetes.Interface

	config    *rest.Config
	transport *http.Transport
	// dnsLock keeps concurrent drains from each counting on the DNS replica that the other is evicting.
	dnsLock sync.Mutex
	// watches counts those that are open.
	watches atomic.Int32
}

// Connect returns a Client with the credentials of adminConf, which reaches an API server only through dial.
// It connects on first use. A dead connection is dropped within ten seconds and dial is called again,
// and a request that meets a transient fault is retried for up to a minute, or until its context ends.
func Connect(adminConf []byte, dial func(ctx context.Context) (net.Conn, error)) (*Client, error) {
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
	client, err := ForConfig(&rest.Config{
		Host:      "https://" + serverName,
		Transport: retrying{next: transport, limit: retryFor},
	})
	if err == nil {
		client.transport = transport
	}
	return client, err
}

// ForConfig returns a Client that connects as config says, and retries nothing.
func ForConfig(config *rest.Config) (*Client, error) {
	SilenceKlog()
	// The API server takes a write's field manager from the user agent.
	config.UserAgent, config.QPS, config.WarningHandler = FieldManager, -1, rest.NoWarnings{}
	clientset, err := kubernetes.NewForConfig(config)
	return &Client{Interface: clientset, config: config}, err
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

// IgnoreNotFound drops the error for an object or a kind that does not exist.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Updater is a typed client for one kind.
type Updater[T any] interface {
	Get(context.Context, string, metav1.GetOptions) (*T, error)
	Update(context.Context, *T, metav1.UpdateOptions) (*T, error)
}

// Update writes an object back if edit says that it changed it, and starts over if another writer came between.
func Update[T any](ctx context.Context, objects Updater[T], name string, edit func(*T) (bool, error)) error {
	backoff := wait.Backoff{Steps: 12, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5}
	return retry.RetryOnConflict(backoff, func() error {
		live, err := objects.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if changed, err := edit(live); err != nil || !changed {
			return err
		}
		_, err = objects.Update(ctx, live, metav1.UpdateOptions{})
		return err
	})
}

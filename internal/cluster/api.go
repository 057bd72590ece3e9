package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/remote"
)

// ErrNoCluster means that no control plane that answers has joined a cluster.
var ErrNoCluster = errors.New("no control plane that answers is part of a cluster")

// access reaches the API through the SSH connection of one control plane after another, never through the shared
// endpoint: port 22 is all that the operator needs, and a balancer that cannot hairpin does no harm.
type access struct {
	mutex         sync.Mutex
	controlPlanes []*host.Host // the members, best first

	connecting sync.Mutex
	client     *kube.Client
}

func (a *access) reset(controlPlanes []*host.Host) {
	a.connecting.Lock()
	defer a.connecting.Unlock()
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.controlPlanes, a.client = controlPlanes, nil
}

// ControlPlanes returns the control planes that are members by now, the one that we prefer to work through first.
func (c *Cluster) ControlPlanes() []*host.Host {
	c.access.mutex.Lock()
	defer c.access.mutex.Unlock()
	return slices.Clone(c.access.controlPlanes)
}

// UseLast adds a control plane to ControlPlanes or moves it to their end: it has joined, or is about to restart.
func (c *Cluster) UseLast(h *host.Host) {
	c.Exclude(h)
	c.access.mutex.Lock()
	defer c.access.mutex.Unlock()
	c.access.controlPlanes = append(c.access.controlPlanes, h)
}

// Exclude takes a control plane out of ControlPlanes.
func (c *Cluster) Exclude(h *host.Host) {
	c.access.mutex.Lock()
	defer c.access.mutex.Unlock()
	c.access.controlPlanes = Filter(c.access.controlPlanes, func(other *host.Host) bool { return other != h })
}

// Reconnect makes the next call of API read the administrator's credentials again.
func (c *Cluster) Reconnect() { c.access.reset(c.ControlPlanes()) }

// API returns the cluster's client. It fails if no API server is ready the first time.
func (c *Cluster) API(ctx context.Context) (*kube.Client, error) {
	c.access.connecting.Lock()
	defer c.access.connecting.Unlock()
	if c.access.client != nil {
		return c.access.client, nil
	}
	h, err := c.ReadyControlPlane(ctx)
	if err != nil {
		return nil, err
	}
	c.access.client, err = connectThrough(ctx, h, c.dial)
	return c.access.client, err
}

// WithAPI calls use with the cluster's client.
func (c *Cluster) WithAPI(ctx context.Context, use func(*kube.Client) error) error {
	client, err := c.API(ctx)
	if err != nil {
		return err
	}
	return use(client)
}

// APIOf returns a client of one control plane's own API server.
func APIOf(ctx context.Context, h *host.Host) (*kube.Client, error) {
	return connectThrough(ctx, h, func(ctx context.Context) (net.Conn, error) {
		return h.Dial(ctx, kubeadmconfig.LocalAPI(h.Node))
	})
}

func connectThrough(
	ctx context.Context, h *host.Host, dial func(context.Context) (net.Conn, error),
) (*kube.Client, error) {
	adminConf, err := h.ReadFile(ctx, layout.AdminConf)
	if err != nil {
		return nil, err
	}
	return kube.Connect([]byte(adminConf), dial)
}

// ReadyControlPlane returns a control plane whose API server is ready.
func (c *Cluster) ReadyControlPlane(ctx context.Context) (*host.Host, error) {
	var reasons []string
	for _, h := range c.ControlPlanes() {
		err := Ready(ctx, h, kubeadmconfig.LocalAPI(h.Node))
		if err == nil {
			return h, nil
		}
		c.UseLast(h)
		reasons = append(reasons, h.Name+": "+err.Error())
	}
	if len(reasons) == 0 {
		return nil, ErrNoCluster
	}
	return nil, fmt.Errorf("no API server is ready (%s)", strings.Join(reasons, "; "))
}

func (c *Cluster) dial(ctx context.Context) (net.Conn, error) {
	failure := ErrNoCluster
	for _, h := range c.ControlPlanes() {
		conn, err := h.Dial(ctx, kubeadmconfig.LocalAPI(h.Node))
		if err == nil {
			return conn, nil
		}
		failure = fmt.Errorf("%s: %w", h.Name, err)
	}
	return nil, failure
}

// A worker has no client certificate to offer, so for it a server that turns anonymous requests away counts as there.
const readyScript = `
url=$1 pair=` + layout.PKI + `/apiserver-kubelet-client
set --
[ ! -f $pair.key ] || set -- --cert $pair.crt --key $pair.key
code=$(curl --silent --show-error --insecure --globoff --noproxy '*' --max-time 3 \
	--output /dev/null --write-out '%{http_code}' "$@" "$url" 2>&1) || true
case $#:$code in *:200 | 0:401 | 0:403) ;; *:???) echo "$url answers $code" ;; *) echo "${code%000}" ;; esac`

// Ready returns nil if a ready API server answers the host at an address.
func Ready(ctx context.Context, h *host.Host, address string) error {
	fault, err := h.Query(ctx, remote.Script("ready", readyScript, "https://"+address+"/readyz"))
	if err == nil && fault != "" {
		return errors.New(strings.TrimSpace(fault))
	}
	return err
}

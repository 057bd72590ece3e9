package inventory

import (
	"cmp"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"installer/internal/overlay"
)

// The ports that serve nothing but metrics and health.
const (
	HAProxyMetricsPort = 8405
	EtcdMetricsPort    = 2381
)

// MetricsPort is a TCP port at which a program serves metrics on a node's internal address.
type MetricsPort struct{ Number, Program string }

// MetricsPorts returns what services.metrics opens on a node. It follows the user's own flags and haproxy.cfg.
func (c *Cluster) MetricsPorts(node Node) (ports []MetricsPort) {
	if !c.Services.Metrics {
		return nil
	}
	if haproxy := c.Services.LoadBalancer.HAProxy; node.Is(Balancer) && haproxy.Config+haproxy.ConfigFile == "" {
		ports = append(ports, MetricsPort{strconv.Itoa(HAProxyMetricsPort), "haproxy"})
	}
	if !node.Is(ControlPlane) {
		return ports
	}
	flag := func(name string, section ...string) string {
		shared := overlay.Get[overlay.Document](c.Services.Kubeadm, append(section, "extraArgs")...)
		return Setting(shared, c.Services.KubeadmPatches[section[0]], node, name)
	}
	if port, open := ListensAt(flag("listen-metrics-urls", "etcd", "local"), node.InternalAddress); open {
		ports = append(ports, MetricsPort{port, "etcd"})
	}
	secure := func(section, usual, program string) {
		if _, open := ListensAt(flag("bind-address", section), node.InternalAddress); open {
			ports = append(ports, MetricsPort{cmp.Or(flag("secure-port", section), usual), program})
		}
	}
	secure("controllerManager", "10257", "kube-controller-manager")
	secure("scheduler", "10259", "kube-scheduler")
	return ports
}

// ListensAt reports whether a flag's value, an IP address or URLs between commas, covers an address.
// The port is that of the URL which does.
func ListensAt(value string, address netip.Addr) (port string, ok bool) {
	for host := range strings.SplitSeq(value, ",") {
		if parsed, err := url.Parse(host); err == nil && parsed.Port() != "" {
			host, port = parsed.Hostname(), parsed.Port()
		}
		if bound, err := netip.ParseAddr(host); err == nil && (bound == address || bound.IsUnspecified()) {
			return port, true
		}
	}
	return "", false
}

package inventory

import "net/netip"

const (
	// NodeLocalMode is the mode in which every Kubernetes node reaches the API through a haproxy of its own.
	NodeLocalMode = "node-local"
	// NodeLocalPort is where that haproxy listens. The API server may hold its own port on every address.
	NodeLocalPort = 6444
)

// NodeLocal reports whether the cluster is in NodeLocalMode.
func (c *Cluster) NodeLocal() bool { return c.Services.LoadBalancer.Mode == NodeLocalMode }

// HasLocalProxy reports whether a node reaches the API through its own haproxy.
func (c *Cluster) HasLocalProxy(node Node) bool { return c.NodeLocal() && node.InKubernetes() }

// HasHAProxy reports whether a node runs haproxy, for others or for itself.
func (c *Cluster) HasHAProxy(node Node) bool { return node.Is(Balancer) || c.HasLocalProxy(node) }

// LoopbackLike returns the loopback address of an address's family. A host that has only IPv6 does not resolve a name
// to 127.0.0.1.
func LoopbackLike(address netip.Addr) netip.Addr {
	if address.Is6() {
		return netip.IPv6Loopback()
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// LoadBalancer configures haproxy and keepalived.
type LoadBalancer struct {
	Mode       string     `json:"mode"` // empty is shared
	HAProxy    HAProxy    `json:"haproxy"`
	Keepalived Keepalived `json:"keepalived"`
	// Ingress says that the balancers forward ports 80 and 443 to the workers.
	Ingress       bool        `json:"ingress"`
	ProxyProtocol bool        `json:"proxy_protocol"`
	TargetBackend string      `json:"target_backend"` // nginx or envoy
	TargetPorts   TargetPorts `json:"target_ports"`
}

// TargetPorts are the workers' ports on which nginx and Envoy listen.
type TargetPorts struct {
	HTTP       int `json:"http"`
	HTTPS      int `json:"https"`
	EnvoyHTTP  int `json:"envoy_http"`
	EnvoyHTTPS int `json:"envoy_https"`
}

// Targets returns the workers' ports to which the balancers forward 80 and 443.
func (b LoadBalancer) Targets() (http, https int) {
	if b.TargetBackend == "envoy" {
		return b.TargetPorts.EnvoyHTTP, b.TargetPorts.EnvoyHTTPS
	}
	return b.TargetPorts.HTTP, b.TargetPorts.HTTPS
}

// OwnConfig lets the user supply or keep a service's whole configuration file.
type OwnConfig struct {
	Config             string `json:"config"`
	ConfigFile         string `json:"config_file"`
	KeepConfigsUpdated bool   `json:"keep_configs_updated"`
}

// HAProxy holds haproxy's settings.
type HAProxy struct {
	OwnConfig
	Global            HAProxyGlobal   `json:"global"`
	Defaults          HAProxyDefaults `json:"defaults"`
	MaintenanceMode   bool            `json:"maintenance_mode"`
	MaintenanceConfig string          `json:"mntc_config_location"`
}

// HAProxyGlobal is haproxy's global section.
type HAProxyGlobal struct {
	MaxConn int `json:"maxconn"`
}

// HAProxyDefaults is haproxy's defaults section.
type HAProxyDefaults struct {
	TimeoutConnect   string `json:"timeout_connect"`
	TimeoutClient    string `json:"timeout_client"`
	TimeoutServer    string `json:"timeout_server"`
	TimeoutTunnel    string `json:"timeout_tunnel"`
	TimeoutClientFin string `json:"timeout_client_fin"`
	MaxConn          int    `json:"maxconn"`
}

// Keepalived holds keepalived's settings.
type Keepalived struct {
	OwnConfig
	Global KeepalivedGlobal `json:"global"`
}

// KeepalivedGlobal is keepalived's global_defs section.
type KeepalivedGlobal struct {
	GARPMasterRefresh int `json:"vrrp_garp_master_refresh"`
}

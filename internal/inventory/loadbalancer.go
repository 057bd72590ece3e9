package inventory

// LoadBalancer configures haproxy and keepalived.
type LoadBalancer struct {
	HAProxy    HAProxy    `json:"haproxy"`
	Keepalived Keepalived `json:"keepalived"`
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
	Global   HAProxyGlobal   `json:"global"`
	Defaults HAProxyDefaults `json:"defaults"`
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

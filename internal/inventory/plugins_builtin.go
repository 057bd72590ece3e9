package inventory

// Builtin holds the keys that every built-in plugin has.
type Builtin struct {
	Origin
	Install      bool         `json:"install"`
	Version      string       `json:"version"`
	Installation Installation `json:"installation"`
}

// Workload overrides parts of a pod and its main container.
type Workload struct {
	Image        string           `json:"image"`
	Resources    map[string]any   `json:"resources"`
	NodeSelector map[string]any   `json:"nodeSelector"`
	Tolerations  []map[string]any `json:"tolerations"`
}

// BuiltinRelease is a built-in plugin's Helm release.
type BuiltinRelease struct {
	Builtin
	Namespace   string `json:"namespace"`
	ReleaseName string `json:"releaseName"`
}

// BuiltinChart is a built-in plugin that is set through its chart's values.
type BuiltinChart struct {
	BuiltinRelease
	Values map[string]any `json:"values"`
}

// Calico is the default pod network. Where the file does not set Mode, CrossSubnet or MTU, these are the values for
// a new cluster, and a running one may have others.
type Calico struct {
	Builtin
	Mode             string          `json:"mode"`
	CrossSubnet      bool            `json:"crossSubnet"`
	NATOutgoing      bool            `json:"natOutgoing"`
	MTU              int             `json:"mtu"`
	FullMesh         bool            `json:"fullmesh"`
	AnnounceServices bool            `json:"announceServices"`
	ASNumber         int             `json:"defaultAsNumber"`
	Peers            []BGPPeer       `json:"globalBgpPeers"`
	Env              map[string]any  `json:"env"`
	Node             Workload        `json:"node"`
	Controllers      Workload        `json:"kube-controllers"`
	Typha            Typha           `json:"typha"`
	CNI              CalicoCNI       `json:"cni"`
	Flexvol          map[string]any  `json:"flexvol"`
	APIServer        CalicoAPIServer `json:"apiserver"`
}

// WantsBGP reports whether a setting has no effect without BGP.
func (c Calico) WantsBGP() bool {
	const calicosOwnAS = 64512
	return !c.FullMesh || c.AnnounceServices || len(c.Peers) > 0 || c.ASNumber != calicosOwnAS
}

// BGPPeer is a router.
type BGPPeer struct {
	IP string `json:"ip"`
	AS int    `json:"as"`
}

// Typha is Calico's cache of the API.
type Typha struct {
	Workload
	Enabled  bool `json:"enabled"`
	Replicas int  `json:"replicas"`
}

// CalicoCNI is Calico's CNI plugin.
type CalicoCNI struct {
	Image string                    `json:"image"`
	IPAM  map[string]map[string]any `json:"ipam"` // by ipv4 or ipv6
}

// CalicoAPIServer is Calico's aggregated API.
type CalicoAPIServer struct {
	Workload
	Origin
	Enabled bool                `json:"enabled"`
	Expect  map[string]Patience `json:"expect"` // by apiservice
}

// Flannel is the flannel pod network.
type Flannel struct {
	Builtin
	Workload
	Backend string `json:"backend"`
	MTU     int    `json:"mtu"`
}

// LocalPath is the provisioner of volumes in a node's folder.
type LocalPath struct {
	Builtin
	Workload
	HelperImage  string       `json:"helper-pod-image"`
	VolumeDir    string       `json:"volume-dir"`
	StorageClass StorageClass `json:"storage-class"`
}

// StorageClass names a provisioner's class.
type StorageClass struct {
	Name      string `json:"name"`
	IsDefault bool   `json:"is-default"`
}

// Nginx is the ingress-nginx controller.
type Nginx struct {
	Builtin
	Controller    NginxController   `json:"controller"`
	Webhook       Workload          `json:"webhook"`
	Ports         []map[string]any  `json:"ports"`
	ConfigMap     map[string]string `json:"config_map"`
	CustomHeaders map[string]string `json:"custom_headers"`
}

// NginxController is the controller's pod.
type NginxController struct {
	Workload
	Args []string `json:"args"`
	SSL  NginxSSL `json:"ssl"`
}

// NginxSSL holds the controller's TLS settings.
type NginxSSL struct {
	Passthrough bool               `json:"enableSslPassthrough"`
	Certificate map[string]KeyPair `json:"default-certificate"` // by data or paths
}

// KeyPair is a certificate and its key.
type KeyPair struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

// Envoy is Envoy Gateway.
type Envoy struct {
	BuiltinRelease
	Values          map[string]any `json:"valuesOverride"`
	GatewayValues   map[string]any `json:"crValuesOverride"`
	CRReleaseName   string         `json:"crReleaseName"`
	KubectlRegistry string         `json:"kubectlRegistry"`
	Gateway         EnvoyGateway   `json:"externalGateway"`
}

// EnvoyGateway is the Gateway that takes traffic from outside.
type EnvoyGateway struct {
	Certificate KeyPair        `json:"certificate"`
	HostPorts   map[string]int `json:"hostPorts"` // by http or https
}

// Dashboard is the Kubernetes Dashboard.
type Dashboard struct {
	Builtin
	Hostname  string         `json:"hostname"`
	Dashboard Workload       `json:"dashboard"`
	Scraper   Workload       `json:"metrics-scraper"`
	Ingress   map[string]any `json:"ingress"`
}

// SnapshotController is the controller of volume snapshots.
type SnapshotController struct {
	BuiltinChart
	AdditionalResources string `json:"additionalResources"`
}

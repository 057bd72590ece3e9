package inventory

import (
	"strings"
	"time"
)

// Addons holds the top-level keys about add-ons.
type Addons struct {
	Plugins        Plugins        `json:"plugins"`
	PluginDefaults PluginDefaults `json:"plugin_defaults"`
}

// PluginDefaults is what every plugin's Installation starts from.
type PluginDefaults struct {
	Installation Delivery `json:"installation"`
}

// Plugins holds the add-ons: the settings of each built-in one, and the list of all that are to be installed.
type Plugins struct {
	Routed             Routed             `json:"routed"`
	Calico             Calico             `json:"calico"`
	Cilium             BuiltinChart       `json:"cilium"`
	Flannel            Flannel            `json:"flannel"`
	LocalPath          LocalPath          `json:"local-path-provisioner"`
	MetalLB            MetalLB            `json:"metallb"`
	MetricsServer      BuiltinChart       `json:"metrics-server"`
	Nginx              Nginx              `json:"nginx-ingress-controller"`
	Envoy              Envoy              `json:"envoy-gateway"`
	Dashboard          Dashboard          `json:"kubernetes-dashboard"`
	Cinder             BuiltinChart       `json:"openstack-cinder-csi"`
	SnapshotController SnapshotController `json:"csi-snapshot-controller"`

	// Enabled is the plugins to install, built in or not, in their order.
	Enabled []Plugin `json:"-"`
	// Scope is the inventory and the environment as templates see them. It is nil unless a step has a template.
	Scope map[string]any `json:"-"`
}

// NeedReferenceCNI reports whether the pod network calls reference plugins, such as portmap, without bringing them.
func (p Plugins) NeedReferenceCNI() bool {
	return p.Routed.Install || p.Flannel.Install || p.Cilium.Install
}

// Routed is the pod network that needs no images.
type Routed struct {
	Install bool `json:"install"`
}

// Plugin is an add-on that is to be installed.
type Plugin struct {
	Name string
	// Network says that it is one of the built-in pod networks.
	Network bool
	// Version is empty unless the plugin is built in.
	Version string
	Installation
	Steps []Step
}

// Delivery says where a plugin's images come from, and how it is waited for.
type Delivery struct {
	Registry string        `json:"registry"`
	Wait     bool          `json:"wait"`
	Timeout  time.Duration `json:"timeout"`
}

// Installation says how a plugin is installed.
type Installation struct {
	Delivery
	Priority      int  `json:"priority"`
	RewriteImages bool `json:"rewrite_images"`
	// Procedures is the steps as the file has them; Plugin.Steps has them as types.
	Procedures []any `json:"procedures"`
}

// Step is one step of a plugin. Kind is its key in the file, and says which other field is set.
type Step struct {
	Kind     string
	Manifest Manifest
	Helm     Chart
	File     PluginFile // template and config
	Shell    Shell
	Expect   map[string]Expected // by deployments, daemonsets, statefulsets, replicasets or pods
}

// Origin is a URL or an absolute path, and optionally the digest of what is there.
type Origin struct {
	Source string `json:"source"`
	SHA256 string `json:"sha256"`
}

// IsRemote reports whether a source is a URL.
func IsRemote(source string) bool { return strings.Contains(source, "://") }

// Manifest is Kubernetes objects.
type Manifest struct {
	Origin
	Content string `json:"content"`
}

// Chart is a Helm release.
type Chart struct {
	Path        string         `json:"chart_path"`
	Repository  string         `json:"repository"`
	Version     string         `json:"version"`
	SHA256      string         `json:"sha256"`
	Release     string         `json:"release"`
	Namespace   string         `json:"namespace"`
	PodSecurity string         `json:"pod_security"`
	Values      map[string]any `json:"values"`
	ValuesFile  string         `json:"values_file"`
}

// PluginFile is a local file that is applied to the cluster or placed on hosts.
type PluginFile struct {
	Source            string   `json:"source"`
	Render            bool     `json:"do_render"`
	ApplyRequired     bool     `json:"apply_required"`
	ApplyCommand      string   `json:"apply_command"`
	Sudo              bool     `json:"sudo"`
	Destination       string   `json:"destination"`
	DestinationGroups []Role   `json:"destination_groups"`
	DestinationNodes  []string `json:"destination_nodes"`
	ApplyGroups       []Role   `json:"apply_groups"`
	ApplyNodes        []string `json:"apply_nodes"`
	// Timeout limits ApplyCommand. It is zero unless the file sets it.
	Timeout time.Duration `json:"timeout"`
}

// Shell is commands to run on hosts. With an empty Selector, they run on the first control plane.
type Shell struct {
	Selector
	Commands []string        `json:"command"`
	Sudo     bool            `json:"sudo"`
	In       []ShellVariable `json:"in_vars"`
	Out      []ShellVariable `json:"out_vars"`
	// Timeout limits the commands on each host. It is zero unless the file sets it.
	Timeout time.Duration `json:"timeout"`
}

// ShellVariable goes into a Shell step or comes out of it.
type ShellVariable struct {
	Name   string `json:"name"`
	Value  any    `json:"value"` // nil or text
	SaveAs string `json:"save_as"`
}

// Expected is workloads of one kind to wait for.
type Expected struct {
	Patience
	Namespace string         `json:"namespace"`
	List      []ExpectedName `json:"list"`
}

// ExpectedName is one workload.
type ExpectedName struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// Patience is a wait's limit as tries.
type Patience struct {
	Timeout int `json:"timeout"` // seconds for each
	Retries int `json:"retries"`
}

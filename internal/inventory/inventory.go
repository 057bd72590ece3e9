// Package inventory is the enriched cluster.yaml as Go types. It is read-only once loaded.
package inventory

import (
	"net/netip"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/secret"
)

// Cluster is a whole inventory with every default filled in.
type Cluster struct {
	Name            string          `json:"cluster_name"`
	Nodes           []Node          `json:"nodes"`
	Gateways        []Gateway       `json:"gateway_nodes"`
	VIPs            []VIP           `json:"vrrp_ips"`
	ControlPlain    ControlPlain    `json:"control_plain"`
	PublicClusterIP string          `json:"public_cluster_ip"`
	Downloads       Downloads       `json:"downloads"`
	CloudProvider   string          `json:"cloud_provider"`
	Rollout         Rollout         `json:"rollout"`
	Backups         Backups         `json:"backups"`
	Pools           map[string]Pool `json:"pools"`
	Services        Services        `json:"services"`
	Addons
	Access
	Egress
	Extras
	Tuning

	// Version is services.kubeadm.kubernetesVersion; a bare minor has the catalog's newest patch.
	Version catalog.Version `json:"-"`
	// Sources are the files that it was merged from, in order.
	Sources []Source `json:"-"`
	// WithoutLogins renders Sources as one file with no secret in it, for the hosts. Most commands never need it.
	WithoutLogins func() string `json:"-"`
	// VersionFile is the file that an upgrade writes its version to. It is empty if there is none to write to.
	VersionFile string `json:"-"`
	// BareMinor says that the user named no patch, so any patch of that minor satisfies the file.
	BareMinor bool `json:"-"`
	// Provisional says that the file names no version and has not been checked against Version yet. What that version
	// cannot take has been left out.
	Provisional bool `json:"-"`
	// SetByUser holds the dotted path of every map key that the user wrote, such as services.kubeadm.networking.podSubnet.
	SetByUser map[string]bool `json:"-"`
	// LeftOut holds the paths of the values that a backup or restore goes without, since their templates fail.
	LeftOut []string `json:"-"`
	// Secrets is every secret in the inventory, for masking output.
	Secrets []secret.Value `json:"-"`

	view poolView
}

// Source is one file of an inventory, as it was read.
type Source struct {
	// Name is the path as it was given.
	Name string
	Text secret.Value
	// Piped says that it came from standard input or a pipe, so it has no folder and cannot be written.
	Piped bool
}

// Role is a job that a node has.
type Role string

// The roles.
const (
	ControlPlane Role = "control-plane"
	Worker       Role = "worker"
	Balancer     Role = "balancer"
)

// Login says how to reach a host over SSH. Paths are absolute.
type Login struct {
	Username          string       `json:"username"`
	Keyfile           string       `json:"keyfile"`
	Password          secret.Value `json:"password"`
	SudoPassword      secret.Value `json:"sudo_password"`
	KnownHosts        string       `json:"known_hosts"`
	HostKey           string       `json:"host_key"`
	ConnectionPort    int          `json:"connection_port"`
	ConnectionTimeout int          `json:"connection_timeout"` // seconds
}

// Gateway is a bastion.
type Gateway struct {
	Login
	Name    string `json:"name"`
	Address string `json:"address"`
}

// Node is one host.
type Node struct {
	Login
	Name             string            `json:"name"`
	Address          string            `json:"address"`
	InternalAddress  netip.Addr        `json:"internal_address"`
	SecondaryAddress netip.Addr        `json:"secondary_address"` // of the other IP family; a host.Host may have found it
	ConnectTo        string            `json:"connect_to"`        // always set
	Gateway          string            `json:"gateway"`
	Roles            []Role            `json:"roles"`
	ControlEndpoint  bool              `json:"control_endpoint"`
	Labels           map[string]string `json:"labels"`
	Annotations      map[string]string `json:"annotations"`
	Pool             string            `json:"pool"`   // empty if it is in none
	Taints           []string          `json:"taints"` // kubectl's syntax; a trailing dash removes
	Boot             Boot              `json:"boot"`
}

// Boot bounds the wait for a restarted host.
type Boot struct {
	Timeout int `json:"timeout"` // seconds
}

// Is reports whether the node has the role.
func (n Node) Is(role Role) bool { return slices.Contains(n.Roles, role) }

// In reports whether the node is in a group, which is a role or a pool's name.
func (n Node) In(group Role) bool { return n.Is(group) || n.Pool != "" && n.Pool == string(group) }

// InKubernetes reports whether the node runs a kubelet.
func (n Node) InKubernetes() bool { return n.Is(ControlPlane) || n.Is(Worker) }

// Selector picks nodes by role, pool or name. An empty one picks all.
type Selector struct {
	Groups []Role   `json:"groups"`
	Nodes  []string `json:"nodes"`
}

// Picks reports whether the selector includes the node.
func (s Selector) Picks(node Node) bool {
	return len(s.Groups)+len(s.Nodes) == 0 || slices.ContainsFunc(s.Groups, node.In) || slices.Contains(s.Nodes, node.Name)
}

// VIP is an address that keepalived keeps on one live balancer.
type VIP struct {
	IP              netip.Addr   `json:"ip"`
	FloatingIP      string       `json:"floating_ip"`
	Hosts           []VIPHost    `json:"hosts"`
	Interface       string       `json:"interface"`
	ID              string       `json:"id"`
	RouterID        int          `json:"router_id"`
	Password        secret.Value `json:"password"`
	ControlEndpoint bool         `json:"control_endpoint"`
	Params          VIPParams    `json:"params"`
}

// VIPHost is a balancer that may hold a VIP.
type VIPHost struct {
	Name      string `json:"name"`
	Priority  int    `json:"priority"`
	Interface string `json:"interface"` // "auto" is the one with the node's internal address
}

// VIPParams holds a VIP's rarely used settings.
type VIPParams struct {
	MaintenanceType string `json:"maintenance-type"`
}

// ControlPlain is where the cluster's name points, from inside and from outside.
type ControlPlain struct {
	Internal netip.Addr `json:"internal"`
	External string     `json:"external"`
}

// Downloads holds base URLs of file mirrors.
type Downloads struct {
	Kubernetes string `json:"kubernetes"` // no trailing slash
	// Containerd and Runc are empty for upstream's own sites.
	Containerd string `json:"containerd"`
	Runc       string `json:"runc"`
}

// Services holds the settings of everything that runs on the hosts.
type Services struct {
	// Kubeadm is a ClusterConfiguration in v1beta3's shape: extraArgs are maps of strings.
	Kubeadm        map[string]any     `json:"kubeadm"`
	Kubelet        map[string]any     `json:"kubeadm_kubelet"`
	KubeProxy      map[string]any     `json:"kubeadm_kube-proxy"`
	KubeadmPatches map[string][]Patch `json:"kubeadm_patches"` // by component, such as apiServer or kubelet
	KubeadmFlags   KubeadmFlags       `json:"kubeadm_flags"`
	CRI            CRI                `json:"cri"`
	LoadBalancer   LoadBalancer       `json:"loadbalancer"`
	Metrics        bool               `json:"metrics"`
	SystemServices
	ClusterServices
}

// NamesVersion reports whether the file has a kubernetesVersion.
func (c *Cluster) NamesVersion() bool { return c.SetByUser["services.kubeadm.kubernetesVersion"] }

// Lacks reports whether one of the sections, or a value in one, is left out. The user has not removed such a value.
// A pool's value counts as the cluster's, or as that of node_defaults, except in what For returns for another pool.
func (c *Cluster) Lacks(sections ...string) bool {
	within := func(inner, outer string) bool {
		rest, found := strings.CutPrefix(inner, outer)
		return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
	}
	for _, path := range c.LeftOut {
		if overridden, found := c.overriddenBy(path); found {
			path = overridden
		}
		for _, section := range sections {
			if within(path, section) || within(section, path) {
				return true
			}
		}
	}
	return false
}

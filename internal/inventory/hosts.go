package inventory

import (
	"cmp"
	"io/fs"
	"maps"
	"math"
	"time"
)

// Tuning holds the top-level keys with limits and per-node exceptions.
type Tuning struct {
	Patches []NodePatch `json:"patches"`
	Globals Globals     `json:"globals"`
	History History     `json:"procedure_history"`
}

// NodePatch holds settings for some of the nodes.
type NodePatch struct {
	Selector
	Services struct {
		Sysctl map[string]Sysctl `json:"sysctl"`
	} `json:"services"`
}

// Globals holds the limits of waits.
type Globals struct {
	Expect struct {
		Deployments Wait `json:"deployments"`
		Pods        struct {
			Kubernetes Wait `json:"kubernetes"`
			Plugins    Wait `json:"plugins"`
		} `json:"pods"`
	} `json:"expect"`
	Nodes struct {
		Ready       Wait `json:"ready"`
		PackageLock int  `json:"dpkg_lock_timeout_seconds"`
	} `json:"nodes"`
	TimeoutDownload   int  `json:"timeout_download"` // seconds
	IgnoreUnavailable bool `json:"ignore_unavailable_nodes_for_etchosts_update"`
}

// PackageLockLimit is how long another program may hold the package manager's lock.
func (g Globals) PackageLockLimit() time.Duration {
	if g.Nodes.PackageLock < 0 {
		return math.MaxInt64
	}
	return time.Duration(g.Nodes.PackageLock) * time.Second
}

// Wait bounds a wait for a condition.
type Wait struct {
	Retries int `json:"retries"`
	Timeout int `json:"timeout"` // seconds
}

// Limit is how long the whole wait may last.
func (w Wait) Limit() time.Duration {
	return time.Duration(w.Retries) * time.Duration(w.Timeout) * time.Second
}

// History says after how many runs a log is compressed, and deleted. The zero value keeps all as they are.
type History struct {
	ArchiveAfter int `json:"archive_threshold"`
	DeleteAfter  int `json:"delete_threshold"`
}

// SystemServices holds the keys under services that set up the operating system.
type SystemServices struct {
	Thirdparties map[string]Thirdparty `json:"thirdparties"` // by destination
	Sysctl       map[string]Sysctl     `json:"sysctl"`
	Modprobe     map[string][]Module   `json:"modprobe"` // by OS family
	EtcHosts     map[string][]string   `json:"etc_hosts"`
	Packages     Packages              `json:"packages"`
	NTP          NTP                   `json:"ntp"`
	Resolver     Resolver              `json:"resolv.conf"`
	Security     KernelSecurity        `json:"kernel_security"`
}

// Thirdparty is a file that hosts download. In Source, ${arch} stands for the host's amd64 or arm64.
type Thirdparty struct {
	Selector
	Source string      `json:"source"`
	SHA256 string      `json:"sha256"`
	SHA1   string      `json:"sha1"`
	Owner  string      `json:"owner"`
	Mode   fs.FileMode `json:"mode"`
	Unpack string      `json:"unpack"` // folder that an archive is unpacked into
	// LocalName is set if Source is a file on this machine. It is the same wherever the inventory's folder lies.
	LocalName string `json:"-"`
}

// Sysctl is one kernel setting.
type Sysctl struct {
	Selector
	Value   string `json:"value"`
	Install bool   `json:"install"`
}

// Module is one kernel module.
type Module struct {
	Selector
	Name    string `json:"modulename"`
	Install bool   `json:"install"`
}

// SysctlOf returns the kernel settings of one node, with its pool's and its patches applied.
func (c *Cluster) SysctlOf(node Node) map[string]string {
	settings := maps.Clone(c.For(node).Services.Sysctl)
	if settings == nil {
		settings = map[string]Sysctl{}
	}
	for _, patch := range c.Patches {
		for name, setting := range patch.Services.Sysctl {
			if patch.Picks(node) && setting.Picks(node) {
				settings[name] = Sysctl{Value: cmp.Or(setting.Value, settings[name].Value), Install: setting.Install}
			}
		}
	}
	values := map[string]string{}
	for name, setting := range settings {
		if setting.Install && setting.Picks(node) {
			values[name] = setting.Value
		}
	}
	return values
}

// NTP holds the settings of the two time services.
type NTP struct {
	Chrony    Chrony `json:"chrony"`
	Timesyncd struct {
		Time map[string]any `json:"Time"`
	} `json:"timesyncd"`
}

// UsesTimesyncd reports whether timesyncd is given servers.
func (n NTP) UsesTimesyncd() bool { return len(n.TimesyncdServers()) > 0 }

// TimesyncdServers returns timesyncd's servers, and then its fallbacks.
func (n NTP) TimesyncdServers() []string {
	return append(texts(n.Timesyncd.Time["NTP"]), texts(n.Timesyncd.Time["FallbackNTP"])...)
}

// Chrony holds chrony's settings.
type Chrony struct {
	Servers  []string `json:"servers"`
	Makestep string   `json:"makestep"`
	RTCSync  bool     `json:"rtcsync"`
}

// Resolver is the content of /etc/resolv.conf.
type Resolver struct {
	Search      string   `json:"search"`
	Nameservers []string `json:"nameservers"`
}

// Set reports whether the inventory asks for anything.
func (r Resolver) Set() bool { return r.Search != "" || len(r.Nameservers) > 0 }

// KernelSecurity holds the settings of the security modules. What is empty stays as the host has it.
type KernelSecurity struct {
	SELinux  SELinux             `json:"selinux"`
	AppArmor map[string][]string `json:"apparmor"` // profiles by mode
}

// SELinux holds SELinux's settings.
type SELinux struct {
	State      string   `json:"state"`
	Policy     string   `json:"policy"`
	Permissive []string `json:"permissive"`
}

package inventory

import "io/fs"

// Tuning holds the top-level keys with limits and per-node exceptions.
type Tuning struct{}

// SystemServices holds the keys under services that set up the operating system.
type SystemServices struct {
	Thirdparties map[string]Thirdparty `json:"thirdparties"` // by destination
	Sysctl       map[string]Sysctl     `json:"sysctl"`
	Modprobe     map[string][]Module   `json:"modprobe"` // by OS family
	EtcHosts     map[string][]string   `json:"etc_hosts"`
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

package inventory

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"installer/internal/overlay"
)

// Extras holds the top-level keys with the user's own files and commands.
type Extras struct {
	Files []File `json:"files"`
	Hooks Hooks  `json:"hooks"`
}

// PathsOf returns the paths of the files that go to a node.
func (e Extras) PathsOf(node Node) []string {
	var paths []string
	for _, file := range e.Files {
		if file.Picks(node) {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

// File is a file of the user's. Its content is that of Source, if that is set.
type File struct {
	Selector
	Path        string      `json:"path"`
	Content     string      `json:"content"`
	Source      string      `json:"source"` // an absolute path on this machine
	Owner       string      `json:"owner"`
	Permissions fs.FileMode `json:"permissions"`
}

// Private reports whether the permissions keep the content from other users.
func (f File) Private() bool { return f.Permissions&0o004 == 0 }

// IsWindowsScript reports whether content, or its start, is a script whose lines end in CRLF.
func (f File) IsWindowsScript(content string) bool {
	line, _, _ := strings.Cut(content, "\n")
	script := strings.HasPrefix(strings.TrimPrefix(line, "\ufeff"), "#!") || strings.HasSuffix(f.Path, ".sh")
	return script && strings.HasSuffix(line, "\r")
}

// Hooks are shell commands around a node's kubeadm init, join or upgrade.
type Hooks struct {
	Pre  []string `json:"pre_kubeadm"`
	Post []string `json:"post_kubeadm"`
	// Timeout limits each command. It is zero unless the file sets it.
	Timeout time.Duration `json:"timeout"`
}

// CommandTimeout limits a hook or a plugin's shell step that has no timeout of its own.
const CommandTimeout = 30 * time.Minute

// ExternalEtcd is an etcd that the user runs. The files are on the control planes, and any may be unset.
type ExternalEtcd struct {
	Endpoints []string
	// HTTPEndpoints, if set, answer all that is not gRPC.
	HTTPEndpoints             []string
	CAFile, CertFile, KeyFile string
}

// ExternalEtcd returns nil if etcd runs on the control planes.
func (c *Cluster) ExternalEtcd() *ExternalEtcd {
	fields := overlay.Get[overlay.Document](c.Services.Kubeadm, "etcd", "external")
	if fields == nil {
		return nil
	}
	file := func(key string) string { return overlay.Get[string](fields, key) }
	return &ExternalEtcd{
		Endpoints: texts(fields["endpoints"]), HTTPEndpoints: texts(fields["httpEndpoints"]),
		CAFile: file("caFile"), CertFile: file("certFile"), KeyFile: file("keyFile"),
	}
}

// Paths returns those of the files that are set.
func (e ExternalEtcd) Paths() []string {
	return slices.DeleteFunc([]string{e.CAFile, e.CertFile, e.KeyFile}, func(path string) bool { return path == "" })
}

// Patch sets a component's flags (strings, or lists of them if repeated), or kubelet fields, on some nodes.
type Patch struct {
	Selector
	Patch map[string]any `json:"patch"`
}

// Setting returns a component's flag or field on one node, or nothing if it is not set.
func Setting(shared map[string]any, patches []Patch, node Node, key string) string {
	value := shared[key]
	for _, patch := range patches {
		if patched, ok := patch.Patch[key]; ok && patch.Picks(node) {
			value = patched
		}
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// KubeletSetting is Setting for the kubelet.
func (c *Cluster) KubeletSetting(node Node, key string) string {
	return Setting(c.Services.Kubelet, c.KubeletPatches(node), node, key)
}

// KubeadmFlags holds options of the kubeadm commands.
type KubeadmFlags struct {
	IgnorePreflightErrors string   `json:"ignorePreflightErrors"` // comma-separated
	SkipPhases            []string `json:"skipPhases"`
}

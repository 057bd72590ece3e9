package inventory

import (
	"fmt"
	"strings"

	"installer/internal/distro"
)

// Packages says what the hosts' package managers install, and from where.
type Packages struct {
	Install       PackageChoice   `json:"install"`
	Upgrade       PackageChoice   `json:"upgrade"`
	Remove        PackageChoice   `json:"remove"`
	Manager       PackageManager  `json:"package_manager"`
	Mandatory     map[string]bool `json:"mandatory"` // a program that is absent is installed where it is needed
	CacheVersions bool            `json:"cache_versions"`
	Associations  map[string]any  `json:"associations"` // read with Association
}

// PackageChoice picks packages by name, version and wildcard.
type PackageChoice struct {
	Include []string `json:"include"`
	Exclude []string `json:"exclude"`
}

// PackageManager holds the repositories.
type PackageManager struct {
	Replace bool `json:"replace-repositories"`
	// Repositories is a list of apt's lines, a map of dnf's repositories, a local file's absolute path, or a file's lines.
	Repositories any `json:"repositories"`
}

// Association is what a program is made of on one release.
type Association struct {
	Packages                    []string
	Executable, Service, Config string // Service is without ".service"
	CacheVersions               bool
	// Chosen says that Packages are the user's.
	Chosen bool
}

// Association returns a program's association on a release, such as rhel9, with its defaults.
func (p Packages) Association(release, program string) Association {
	a := defaultAssociation(program)
	if name, differs := distro.OfRelease(release).PackageNames[program]; differs {
		a.Packages = []string{name}
	}
	ofRelease, _ := p.Associations[release].(map[string]any)
	for _, section := range []map[string]any{p.Associations, ofRelease} {
		entry, _ := section[program].(map[string]any)
		if names := texts(entry["package_name"]); len(names) > 0 {
			a.Packages, a.Chosen = names, true
		}
		if cache, set := entry["cache_versions"].(bool); set {
			a.CacheVersions = cache
		}
		for key, field := range map[string]*string{
			"executable_name": &a.Executable, "service_name": &a.Service, "config_location": &a.Config,
		} {
			if text, set := entry[key].(string); set {
				*field = text
			}
		}
	}
	a.Service = strings.TrimSuffix(a.Service, ".service")
	a.CacheVersions = a.CacheVersions && p.CacheVersions
	return a
}

func defaultAssociation(program string) Association {
	a := Association{Packages: []string{program}, Executable: program, Service: program, CacheVersions: true}
	switch program {
	case "containerd":
		a.Packages, a.Config = []string{"containerd", "runc"}, "/etc/containerd/config.toml"
	case "haproxy":
		a.Executable, a.Config = "/usr/sbin/haproxy", "/etc/haproxy/haproxy.cfg"
	case "keepalived":
		a.Config = "/etc/keepalived/keepalived.conf"
	case "audit":
		a.Executable, a.Service, a.Config = "auditctl", "auditd", "/etc/audit/rules.d/installer.rules"
	case "conntrack", "iptables":
	case "semanage":
		a.Packages, a.CacheVersions = []string{"policycoreutils-python-utils"}, false
	default:
		a.CacheVersions = false
	}
	return a
}

// texts reads a value that is one text or a list of them.
func texts(value any) []string {
	if text, lone := value.(string); lone {
		return []string{text}
	}
	items, _ := value.([]any)
	var list []string
	for _, item := range items {
		list = append(list, fmt.Sprint(item))
	}
	return list
}

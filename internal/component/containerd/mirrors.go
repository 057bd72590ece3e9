package containerd

import "regexp"

var hostHeader = regexp.MustCompile(`(?m)^\s*\[host\.['"]([^'"]*)['"]\]`)

// Mirrors returns the hosts of a hosts.toml in the order that containerd tries them.
func Mirrors(text string) (hosts []string) {
	for _, header := range hostHeader.FindAllStringSubmatch(text, -1) {
		hosts = append(hosts, header[1])
	}
	return hosts
}

package containerd

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
)

const (
	proxyPath    = "/etc/containerd/proxy.env"
	nodeListPath = "/etc/containerd/proxy-nodes.env"
)

// environmentFiles hold what containerd reads only when it starts. The proxy is not in the drop-in itself, because
// systemd shows a unit's Environment to every user.
func environmentFiles(unit string, inv *inventory.Cluster) []resource.File {
	var settings string
	var files []resource.File
	if len(inv.TrustedCAs) > 0 {
		settings += fmt.Sprintf("# The private CAs, so that a change of them restarts containerd: %.8x\n",
			sha256.Sum256([]byte(strings.Join(inv.TrustedCAs, ""))))
	}
	if inv.Proxy.HTTPS != "" {
		settings += "EnvironmentFile=" + proxyPath + "\nEnvironmentFile=-" + nodeListPath + "\n"
		files = append(files, environmentFile(proxyPath, host.ProxyVariables(inv.Proxy, inv.NoProxy())))
	}
	if settings == "" {
		return nil
	}
	dropIn := "/etc/systemd/system/" + unit + ".service.d/installer-egress.conf"
	return append(files, resource.File{Path: dropIn, Content: header + "[Service]\n" + settings})
}

// nodeListFiles adds the nodes to the no-proxy list at containerd's next start. They are apart, so a node that joins
// or leaves does not drain all the others.
func nodeListFiles(inv *inventory.Cluster) []resource.File {
	if inv.Proxy.HTTPS == "" {
		return nil
	}
	direct := strings.Join(inv.NoProxyWithNodes(), ",")
	return []resource.File{environmentFile(nodeListPath, map[string]string{"NO_PROXY": direct, "no_proxy": direct})}
}

func environmentFile(path string, variables map[string]string) resource.File {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")
	content := header
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		content += name + `="` + escape.Replace(variables[name]) + "\"\n"
	}
	return resource.File{Path: path, Content: content, Mode: 0o600, Secret: strings.Contains(content, "@")}
}

package enrichment

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"installer/internal/doc"
)

// LocalFiles returns the values that name a file on this machine whose content is used, apart from logins.
func LocalFiles(root *doc.Node) []*doc.Node {
	const steps, repositories = "plugins.*.installation.procedures[].", "services.packages.package_manager.repositories"
	named := root.Select(
		"files[].source", "services.thirdparties.*.source", "trusted_cas[]",
		"services.loadbalancer.haproxy|keepalived.config_file",
		repositories, "pools.*."+repositories, "plugins.*.source", "plugins.calico.apiserver.source",
		"plugins."+nginxPlugin+".controller.ssl.default-certificate.paths.*",
		steps+"manifest|template|config.source", steps+"helm.values_file|chart_path",
	)
	return slices.DeleteFunc(named, func(n *doc.Node) bool { return !filepath.IsAbs(n.String()) })
}

// checkLocalFiles looks for the files that install or apply would read.
func (c checker) checkLocalFiles() {
	if !c.options.LocalFiles || c.options.Rescue {
		return
	}
	unused := c.unusedFiles()
	for _, n := range LocalFiles(c.root) {
		step := n.Parent.Key
		isStep := strings.HasPrefix(n.Path(), "plugins.") && (step == "manifest" || step == "template" || step == "config")
		switch info, err := os.Stat(n.Text); {
		case unused[n]:
		case err != nil && isStep && hasMatches(n.Text):
		case err != nil:
			c.refuse(n, "%s", unusable(n.Text, err))
		case info.IsDir() && !c.mayBeChart(n):
			c.refuse(n, "%s is a folder, not a file", n.Text)
		}
	}
	c.checkKeyfiles()
}

// unusedFiles returns the values in what is switched off or overridden.
func (c checker) unusedFiles() map[*doc.Node]bool {
	unused := map[*doc.Node]bool{}
	for _, source := range c.service().Select("thirdparties.*.source") {
		unused[source] = true // a host may have it already, so checkThirdparties only warns
	}
	for name, plugin := range c.plugin().Fields() {
		if !c.flag(plugin.Get("install")) {
			plugin.Walk(func(n *doc.Node) { unused[n] = true })
		} else if _, builtin := c.builtinPlugin(name); !builtin {
			unused[plugin.Get("source")] = true // a variable of its templates
		}
	}
	if server := c.plugin("calico", "apiserver"); !c.flag(server.Get("enabled")) {
		unused[server.Get("source")] = true
	}
	for _, own := range c.service("loadbalancer").Select("haproxy|keepalived") {
		unused[own.Get("config_file")] = own.Get("config").String() != ""
	}
	return unused
}

func (c checker) mayBeChart(n *doc.Node) bool {
	entry, _ := c.builtinPlugin(n.Parent.Key)
	return n.Key == "chart_path" || entry.Chart != ""
}

// checkKeyfiles only warns, since a job that validates the file usually has no keys. A known_hosts may be yet to make.
func (c checker) checkKeyfiles() {
	seen := map[string]bool{}
	for _, n := range c.root.Select("nodes|gateway_nodes[].keyfile") {
		if n == nil || seen[n.Text] {
			continue
		}
		seen[n.Text] = true
		if _, err := os.Stat(n.Text); err != nil {
			c.warn(n, "%s, so this machine cannot log in with it", unusable(n.Text, err))
		}
	}
}

func hasMatches(glob string) bool {
	paths, _ := filepath.Glob(glob)
	return len(paths) > 0
}

func unusable(path string, err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return path + " does not exist"
	}
	return err.Error()
}

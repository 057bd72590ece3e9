package enrichment

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"installer/internal/catalog"
	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/schema"
)

// lastPriority puts the user's plugins after the built-in ones.
const lastPriority = 100

// builtinPlugin is catalog.BuiltinPlugin, except for a name that the file has for a plugin of its own.
func (e *enricher) builtinPlugin(name string) (catalog.Plugin, bool) {
	if own := e.ownMetalLB(); own != nil && own.Key == name {
		return catalog.Plugin{}, false
	}
	return catalog.BuiltinPlugin(name)
}

func (e *enricher) fillPlugins() {
	defaults := e.root.Get("plugin_defaults", "installation")
	if name := e.mirror().name; name != "" {
		defaults.Fill("registry", name, "computed from registry")
	}
	other := slices.ContainsFunc(e.plugin().Keys(), func(name string) bool {
		entry, _ := catalog.BuiltinPlugin(name)
		return entry.Network && name != "calico" && e.flag(e.plugin(name, "install"))
	})
	e.plugin("calico").Fill("install", !other, "default: Calico is the pod network unless another is chosen")

	expect := e.root.Get("globals", "expect", "deployments")
	timeout := time.Duration(e.number(expect.Get("retries"))*e.number(expect.Get("timeout"))) * time.Second
	for name, plugin := range e.plugin().Fields() {
		entry, builtin := e.builtinPlugin(name)
		if name == "routed" {
			continue
		} else if builtin {
			e.fillBuiltin(name, plugin, entry)
		}
		installation := plugin.Get("installation")
		installation.Fill("rewrite_images", builtin || installation.Get("registry") != nil, "default")
		installation.Fill("priority", lastPriority, "default")
		for key, value := range defaults.Fields() {
			e.render(value) // its copy would not be rendered
			installation.Fill(key, value, "from plugin_defaults")
		}
		installation.Fill("wait", true, "default")
		installation.Fill("timeout", timeout.String(), "computed from globals.expect.deployments")
	}
	e.fillTypha()
	e.fillIngressPlugins()
}

func (e *enricher) fillBuiltin(name string, plugin *doc.Node, entry catalog.Plugin) {
	// An empty version is KubeMarine's way to ask for the default.
	if version := plugin.Get("version"); version.Is(doc.String) && e.text(version) == "" && !e.refused[version] {
		plugin.Delete("version")
		delete(e.setByUser, version.Path())
	}
	plugin.Fill("version", entry.Version(e.version.Minor), "version rule: pinned for Kubernetes "+e.version.Minor.String())
	version := e.text(plugin.Get("version"))
	if alias := entry.Aliases[version]; alias != "" {
		plugin.Get("version").Text, version = alias, alias
	}
	e.fillOrigin(plugin, entry.PluginManifest, version)
	if server := plugin.Get("apiserver"); name == "calico" && e.flag(server.Get("enabled")) {
		e.fillOrigin(server, entry.APIServer, version)
	}
	if entry.Chart != "" {
		plugin.Fill("namespace", cmp.Or(entry.Namespace, name), "default")
		plugin.Fill("releaseName", name, "default")
	}
	installation := plugin.Get("installation")
	installation.Fill("priority", entry.Priority, "default")
	foldPackagedSteps(name, installation.Get("procedures"))
	installation.Fill("procedures", []any{map[string]any{"builtin": name}}, "default")
	if entry.Network && name != "cilium" && e.withoutKubeProxy() {
		installation.Fill("wait", false,
			"computed: without kube-proxy, its pods cannot reach the API until you install a replacement")
	}
}

func (e *enricher) withoutKubeProxy() bool {
	skipped := e.texts(e.service("kubeadm_flags", "skipPhases"))
	return slices.Contains(skipped, "addon") || slices.Contains(skipped, "addon/kube-proxy") ||
		e.flag(e.service("kubeadm", "proxy", "disabled"))
}

// fillOrigin holds a mirror to the pinned digest. A local file is the user's own, and may differ.
func (e *enricher) fillOrigin(holder *doc.Node, manifest catalog.PluginManifest, version string) {
	holder.Fill("source", manifest.URL(version), "default: the upstream URL")
	if digest := manifest.Digests[version]; digest != "" && inventory.IsRemote(e.text(holder.Get("source"))) {
		holder.Fill("sha256", digest, "default: the pinned digest of "+version)
	}
}

func (e *enricher) fillTypha() {
	count := len(e.withRole(inventory.ControlPlane, inventory.Worker))
	const reason = "computed from the number of nodes"
	typha := e.plugin("calico", "typha")
	typha.Fill("enabled", count >= 4, reason)
	typha.Fill("replicas", min(count, 2)+count/50, reason)
}

func (e *enricher) fillIngressPlugins() {
	e.plugin(nginxPlugin).Fill("ports", []any{
		map[string]any{"name": "http", "containerPort": 80, "hostPort": 0, "protocol": "TCP"},
		map[string]any{"name": "https", "containerPort": 443, "hostPort": 0, "protocol": "TCP"},
		map[string]any{"name": "prometheus", "containerPort": 10254, "protocol": "TCP"},
		map[string]any{"name": "webhook", "containerPort": 8443, "protocol": "TCP"},
	}, "default")

	const name = "kubernetes-dashboard"
	dashboard := e.plugin(name)
	if dashboard == nil {
		return
	}
	dashboard.Fill("hostname", "dashboard."+e.text(e.root.Get("cluster_name")), "computed from cluster_name")
	hostname := e.text(dashboard.Get("hostname"))
	backend := map[string]any{"service": map[string]any{"name": name, "port": map[string]any{"number": 443}}}
	paths := []any{map[string]any{"path": "/", "pathType": "Prefix", "backend": backend}}
	dashboard.Fill("ingress", map[string]any{
		"metadata": map[string]any{
			"name": name, "namespace": name,
			"annotations": map[string]any{"nginx.ingress.kubernetes.io/backend-protocol": "HTTPS"},
		},
		"spec": map[string]any{
			"ingressClassName": "nginx",
			"tls":              []any{map[string]any{"hosts": []string{hostname}}},
			"rules":            []any{map[string]any{"host": hostname, "http": map[string]any{"paths": paths}}},
		},
	}, "default")
}

// fillPluginSteps gives each step its long form and its defaults, anchors local paths and marks secrets.
func (e *enricher) fillPluginSteps() {
	rule := schemaRule("plugins", "*", "installation", "procedures")
	paths := e.plugin().Select("calico.apiserver.source", nginxPlugin+".controller.ssl.default-certificate.paths.*")
	for name, plugin := range e.plugin().Fields() {
		if _, builtin := e.builtinPlugin(name); builtin {
			paths = append(paths, plugin.Get("source"))
		}
		steps := plugin.Get("installation", "procedures")
		if !steps.Typed() {
			continue
		}
		e.reshape(steps, rule) // a built-in plugin's are not described in the schema, which would repeat them for each
		for _, step := range steps.List() {
			expandStep(step)
		}
		e.reshape(steps, rule)
		rule.FillDefaults(steps)
		for _, step := range steps.List() {
			paths = append(paths, step.Select("manifest|template|config.source", "helm.values_file")...)
			if step.Get("helm", "repository") == nil {
				paths = append(paths, step.Get("helm", "chart_path"))
			}
		}
	}
	for _, n := range paths {
		if path := e.text(n); strings.HasPrefix(path, "~/") && e.home != "" {
			n.Text = filepath.Join(e.home, path[2:])
		} else if path != "" && !inventory.IsRemote(path) && !filepath.IsAbs(path) {
			n.Text = filepath.Join(e.folderOf(n), path)
		}
	}
	for _, value := range e.plugin().Select("calico.env.*", "kubernetes-dashboard.ingress.metadata.annotations.*") {
		if value.IsScalar() {
			value.Kind = doc.String
		}
	}
	e.plugin().Walk(markPluginSecret)
}

func (e *enricher) reshape(n *doc.Node, rule schema.Rule) {
	rule.Shape(n, func(n *doc.Node, rule schema.Rule) {
		if n.Template == "" {
			e.pending[n] = rule
		}
	})
}

// expandStep turns a lone command into a list, and a lone list of expected names into a map.
func expandStep(step *doc.Node) {
	if command := step.Get("shell", "command"); command.IsScalar() {
		list := &doc.Node{Kind: doc.List, At: command.At, KeyAt: command.KeyAt, Items: []*doc.Node{command}}
		step.Get("shell").Set("command", list)
	}
	for kind, names := range step.Get("expect").Fields() {
		if names.Is(doc.List) {
			long := &doc.Node{Kind: doc.Map, At: names.At, KeyAt: names.KeyAt}
			long.Set("list", names)
			step.Get("expect").Set(kind, long)
		}
	}
}

// ownMetalLB returns the section metallb if it has only steps of the user's. Files from before the name was built in
// have such a plugin, with whatever keys its templates read.
func (e *enricher) ownMetalLB() *doc.Node {
	steps := e.plugin("metallb", "installation", "procedures")
	ours := func(step *doc.Node) bool { return step.Get("builtin") != nil }
	if !steps.Typed() || steps.Merge || slices.ContainsFunc(steps.List(), ours) {
		return nil
	}
	return e.plugin("metallb")
}

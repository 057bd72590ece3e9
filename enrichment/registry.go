package enrichment

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"installer/internal/catalog"
	"installer/internal/doc"
)

const (
	criTable      = `plugins."io.containerd.grpc.v1.cri"`
	registryTable = criTable + ".registry"
	runcTable     = criTable + ".containerd.runtimes.runc"
)

// mirror is the registry section, whichever of its two forms the user chose.
type mirror struct {
	name      string
	endpoints []string
	files     string
}

func (e *enricher) mirror() mirror {
	registry := e.root.Get("registry")
	host := e.text(registry.Get("address"))
	if host == "" {
		return mirror{e.text(registry.Get("mirror_registry")), e.texts(registry.Get("endpoints")), strings.TrimRight(e.text(registry.Get("thirdparties")), "/")}
	}
	if e.address(registry.Get("address")).Is6() {
		host = "[" + host + "]"
	}
	m, scheme := mirror{name: host}, "http://"
	if e.flag(registry.Get("ssl")) {
		scheme = "https://"
	}
	if port := e.number(registry.Get("docker_port")); port != 0 {
		m.name = fmt.Sprintf("%s:%d", host, port)
	}
	m.endpoints = []string{scheme + m.host()}
	if e.flag(registry.Get("webserver")) {
		m.files = scheme + host
	}
	return m
}

// host is the part of the name by which containerd looks a registry up.
func (m mirror) host() string {
	host, _, _ := strings.Cut(m.name, "/")
	return host
}

func (e *enricher) fillImages() {
	if registry := e.root.Get("registry"); registry.Get("endpoints") != nil && registry.Get("address") == nil {
		registry.Fill("mirror_registry", "registry.cluster.local", "default")
	}
	kubeadm := e.service("kubeadm")
	if name := e.mirror().name; name != "" {
		kubeadm.Fill("imageRepository", name, "computed from registry")
	}
	kubeadm.Fill("imageRepository", "registry.k8s.io", "default")
	kubeadm.Get("dns").Fill("imageRepository", e.text(kubeadm.Get("imageRepository"))+"/coredns", "computed from services.kubeadm.imageRepository")
}

// tomlName splits a dotted TOML name into its parts, and returns nil for a malformed one.
func tomlName(name string) []string {
	var parser unstable.Parser
	parser.Reset([]byte("[" + name + "]"))
	if !parser.NextExpression() || parser.Expression().Kind != unstable.Table {
		return nil
	}
	var parts []string
	for keys := parser.Expression().Key(); keys.Next(); {
		parts = append(parts, string(keys.Node().Data))
	}
	if parser.NextExpression() || parser.Error() != nil {
		return nil
	}
	return parts
}

// setting is a value of a TOML file with its full name, however the user divided that between dotted keys and nesting.
type setting struct {
	name  []string
	value *doc.Node
}

func tomlSettings(file *doc.Node) []setting {
	var settings []setting
	var collect func(name []string, value *doc.Node)
	collect = func(name []string, value *doc.Node) {
		if !value.Is(doc.Map) {
			settings = append(settings, setting{name, value})
		}
		for key, inner := range value.Fields() {
			collect(append(slices.Clip(name), key), inner)
		}
	}
	for key, value := range file.Fields() {
		collect(tomlName(key), value)
	}
	return settings
}

// findSetting returns the first value at or below a dotted name, in which "*" stands for any part.
func findSetting(file *doc.Node, dotted string) *doc.Node {
	name := tomlName(dotted)
	for _, s := range tomlSettings(file) {
		if len(s.name) >= len(name) && slices.EqualFunc(name, s.name[:len(name)], func(want, part string) bool { return want == "*" || want == part }) {
			return s.value
		}
	}
	return nil
}

func fillSetting(file *doc.Node, table, key string, value any, reason string) {
	if findSetting(file, table+"."+key) == nil {
		file.Fill(table, map[string]any{key: value}, reason)
	}
}

// inlineRegistries returns a setting of containerd's old way to configure registries, which excludes config_path, or nil.
func inlineRegistries(config *doc.Node) *doc.Node {
	if mirrors := findSetting(config, registryTable+".mirrors"); mirrors != nil {
		return mirrors
	}
	return findSetting(config, registryTable+`.configs."*".tls`)
}

func (e *enricher) fillContainerd() {
	cri := e.service("cri")
	config := cri.Get("containerdConfig")
	sandbox := e.text(e.service("kubeadm", "imageRepository")) + "/pause:" + catalog.Of(e.version.Minor).Pause
	fillSetting(config, criTable, "sandbox_image", sandbox, fmt.Sprintf("version rule: the pause image of Kubernetes %s", e.version.Minor))
	fillSetting(config, runcTable, "runtime_type", "io.containerd.runc.v2", "default")
	fillSetting(config, runcTable+".options", "SystemdCgroup", e.text(e.service("kubeadm_kubelet", "cgroupDriver")) == "systemd", "computed from the kubelet's cgroupDriver")

	const reason = "computed from registry"
	m := e.mirror()
	if inlineRegistries(config) != nil {
		if len(m.endpoints) > 0 {
			fillSetting(config, fmt.Sprintf("%s.mirrors.%q", registryTable, m.host()), "endpoint", m.endpoints, reason)
		}
		return
	}
	fillSetting(config, registryTable, "config_path", "/etc/containerd/certs.d", "default")
	for _, endpoint := range m.endpoints {
		cri.Fill("containerdRegistriesConfig", map[string]any{m.host(): map[string]any{}}, reason)
		fillSetting(cri.Get("containerdRegistriesConfig", m.host()), fmt.Sprintf("host.%q", endpoint), "capabilities", []string{"pull", "resolve"}, reason)
	}
}

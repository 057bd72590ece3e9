package enrichment

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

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
		files := strings.TrimRight(e.text(registry.Get("thirdparties")), "/")
		return mirror{e.text(registry.Get("mirror_registry")), e.texts(registry.Get("endpoints")), files}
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
	coreDNS := e.text(kubeadm.Get("imageRepository")) + "/coredns"
	kubeadm.Get("dns").Fill("imageRepository", coreDNS, "computed from services.kubeadm.imageRepository")
}

// containerdFiles returns config.toml and each registry's hosts.toml.
func containerdFiles(cri *doc.Node) []*doc.Node {
	return cri.Select("containerdConfig", "containerdRegistriesConfig.*")
}

// inlineRegistries returns one of containerd's old registry settings, which exclude config_path, or nil.
func inlineRegistries(config *doc.Node) *doc.Node {
	if mirrors := findSetting(config, registryTable+".mirrors"); mirrors != nil {
		return mirrors
	}
	return findSetting(config, registryTable+`.configs."*".tls`)
}

func (e *enricher) fillContainerd() {
	e.translateContainerd()
	cri := e.service("cri")
	config := cri.Get("containerdConfig")
	e.fillContainerdDefaults(config, e.service("kubeadm_kubelet", "cgroupDriver"))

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
		hosts := cri.Get("containerdRegistriesConfig", m.host())
		fillSetting(hosts, fmt.Sprintf("host.%q", endpoint), "capabilities", []string{"pull", "resolve"}, reason)
	}
}

func (e *enricher) fillContainerdDefaults(config, driver *doc.Node) {
	minor := e.version.Minor
	sandbox := e.text(e.service("kubeadm", "imageRepository")) + "/pause:" + catalog.Of(minor).Pause
	fillSetting(config, criTable, "sandbox_image", sandbox, "version rule: the pause image of Kubernetes "+minor.String())
	fillSetting(config, runcTable, "runtime_type", "io.containerd.runc.v2", "default")
	e.fillCgroupDriver(config, driver)
}

func (e *enricher) fillCgroupDriver(config, driver *doc.Node) {
	systemd := e.text(driver) == "systemd"
	fillSetting(config, runcTable+".options", "SystemdCgroup", systemd, "computed from the kubelet's cgroupDriver")
}

func (e *enricher) fillProxy() {
	proxy := e.root.Get("proxy")
	if plain := proxy.Get("http"); proxy.Get("https") == nil && e.text(plain) != "" {
		proxy.Fill("https", e.text(plain), "default: proxy.http")
		e.sources[proxy.Get("https")] = e.sources[plain] // so that it is masked as that is
	}
}

func (e *enricher) fillCredentials() {
	var hosts []string
	for _, endpoint := range e.mirror().endpoints {
		if address, err := url.Parse(endpoint); err == nil && address.Host != "" && !slices.Contains(hosts, address.Host) {
			hosts = append(hosts, address.Host)
		}
	}
	for _, credential := range e.items(e.root.Get("registry", "credentials")) {
		if len(hosts) > 0 {
			credential.Fill("hosts", hosts, "computed from registry")
		}
	}
}

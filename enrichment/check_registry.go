package enrichment

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"installer/internal/doc"
)

func (c checker) checkRegistry() {
	c.cluster.Registry.Thirdparties = c.mirror().files
	c.orderMirrors()
	registry := c.root.Get("registry")
	if len(registry.Keys()) == 0 || c.invalid[registry] || slices.Equal(registry.Keys(), []string{"credentials"}) {
		return
	}
	form, foreign := "endpoints", []string{"address", "docker_port", "ssl", "webserver"}
	if registry.Get("endpoints") == nil {
		form, foreign = "address", []string{"mirror_registry", "thirdparties"}
	}
	if registry.Get(form) == nil {
		c.refuse(registry, "needs either endpoints or address")
		return
	}
	for _, key := range foreign {
		c.refuseKey(registry.Get(key), "does not go with %s; "+
			"give either endpoints, mirror_registry and thirdparties, or address, docker_port, ssl and webserver", form)
	}
	for _, endpoint := range registry.Get("endpoints").List() {
		if parsed, err := url.Parse(endpoint.Text); err != nil || parsed.User != nil {
			c.refuse(endpoint, "expected a plain URL; credentials go in containerdConfig, under %s.configs", registryTable)
		}
	}
}

// orderMirrors gives the inventory the order of each registry's mirrors. A pool's own come before the cluster's.
func (c checker) orderMirrors() {
	shared := typedMirrors(c.service("cri"))
	// An endpoint keeps its place among the endpoints, even if containerdRegistriesConfig has settings for it.
	if m := c.mirror(); len(m.endpoints) > 0 {
		isEndpoint := func(address string) bool { return slices.Contains(m.endpoints, address) }
		shared[m.host()] = append(slices.DeleteFunc(shared[m.host()], isEndpoint), m.endpoints...)
	}
	c.cluster.Services.CRI.MirrorOrder = shared
	for name, pool := range c.cluster.Pools {
		own := typedMirrors(c.root.Get("pools", name, "services", "cri"))
		for registry, addresses := range shared {
			own[registry] = append(own[registry], addresses...)
		}
		pool.Services.CRI.MirrorOrder = own
		c.cluster.Pools[name] = pool
	}
}

func typedMirrors(cri *doc.Node) map[string][]string {
	mirrors := map[string][]string{}
	for registry, file := range cri.Get("containerdRegistriesConfig").Fields() {
		for _, s := range tomlEntries(file) {
			if len(s.name) > 1 && s.name[0] == "host" {
				mirrors[registry] = append(mirrors[registry], s.name[1])
			}
		}
	}
	return mirrors
}

func (c checker) checkContainerd() {
	config, registries := c.service("cri", "containerdConfig"), c.service("cri", "containerdRegistriesConfig")
	for _, file := range containerdFiles(c.service("cri")) {
		for key, value := range file.Fields() {
			if tomlName(key) == nil && value.Typed() {
				c.refuseKey(value,
					`not a TOML name; a part that holds dots or colons needs double quotes, as in host."https://example.com"`)
			}
		}
		names := c.unique("setting")
		for _, s := range tomlSettings(file) {
			if s.value.Is(doc.Null) {
				c.refuse(s.value, "has no value; give it one, write {} for an empty table, or remove it")
			} else if first := names.seen[strings.Join(s.name, "\n")]; first != nil && s.name != nil {
				c.refuseKey(s.value, "this setting is already given on %s", first.At.SeenFrom(s.value.At))
			}
			names.seen[strings.Join(s.name, "\n")] = s.value
		}
	}
	old := inlineRegistries(config)
	if old != nil && (len(registries.Keys()) > 0 || findSetting(config, registryTable+".config_path") != nil) {
		c.refuseKey(old, "containerd refuses registry mirrors and TLS settings here together with config_path; "+
			"move them to containerdRegistriesConfig")
	}
	const socket = "/run/containerd/containerd.sock"
	if address := findSetting(config, "grpc.address"); address.Typed() && address.Text != socket {
		c.refuse(address,
			"the kubelet, kubeadm and crictl are given %s, so containerd cannot listen elsewhere; remove this setting", socket)
	}
	driver := c.service("kubeadm_kubelet", "cgroupDriver")
	systemd := findSetting(config, runcTable+".options.SystemdCgroup")
	if systemd.Typed() && driver != nil && !c.refused[driver] && c.flag(systemd) != (driver.Text == "systemd") {
		c.refuse(systemd, "disagrees with the kubelet's cgroupDriver %s; remove it, and it follows the kubelet", driver)
	}
}

func (c checker) checkCredentials() {
	hosts := c.unique("host")
	for _, credential := range c.root.Get("registry", "credentials").List() {
		if credential.Get("hosts") == nil && !c.invalid[c.root.Get("registry")] {
			c.refuse(credential, "needs hosts, as registry has neither endpoints nor address")
		}
		if password := credential.Get("password"); password.String() == "" {
			c.refuse(password, "is empty")
		}
		for _, host := range credential.Get("hosts").List() {
			hosts.add(host.Text, host)
			login := fmt.Sprintf("%s.configs.%q.auth", registryTable, host.Text)
			if other := findSetting(c.service("cri", "containerdConfig"), login); other != nil {
				c.refuse(credential, "%s already has a login in containerdConfig, on %s; keep one of the two",
					host.Text, other.At.SeenFrom(credential.At))
			}
		}
	}
}

func (c checker) checkProxy() {
	proxy := c.root.Get("proxy")
	for _, n := range proxy.Select("http|https") {
		if n.Typed() && n.Text != "" {
			c.checkProxyURL(n)
		}
	}
	if c.cluster.Proxy.HTTPS == "" && c.cluster.Proxy.HTTP != "" {
		c.refuse(proxy.Get("https"), "is empty; remove it, and it follows http")
	}
	if c.cluster.Proxy.HTTPS == "" && !c.invalid[proxy] {
		c.warn(proxy.Get("no_proxy"), "is not used, because neither http nor https is set")
	}
	for _, item := range proxy.Get("no_proxy").List() {
		for _, entry := range strings.FieldsFunc(item.Text, func(r rune) bool { return r == ',' || r == ' ' }) {
			if _, err := netip.ParsePrefix(entry); err != nil && strings.Contains(entry, "/") {
				c.refuse(item, "%.80q is neither a host nor a subnet; write a host with no http:// and no path", entry)
			} else if strings.Contains(entry, "*") {
				c.refuse(item, "curl and apt do not read * here; write a domain as .example.com, and addresses as a subnet")
			}
		}
	}
}

// checkProxyURL never quotes the URL, which may hold a password in a place where the masks would not find it.
func (c checker) checkProxyURL(n *doc.Node) {
	switch address, err := url.Parse(n.Text); {
	case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" ||
		strings.Count(n.Text, "@") > 1 || strings.Trim(address.Path, "/")+address.RawQuery+address.Fragment != "":
		c.refuse(n, "expected a URL such as http://user:password@host:3128, with no path; "+
			"in a password, signs such as @ / ? # %% need the filter url_quote")
	case strings.Count(address.Host, ":") > 1 && !strings.HasPrefix(address.Host, "["):
		c.refuse(n, "put an IPv6 address in brackets, as in http://[2001:db8::1]:3128")
	case address.Port() == "":
		c.refuse(n, "give the proxy's port, as programs disagree on the default")
	}
}

func isPEM(text string) bool { return strings.Contains(text, "-----") || strings.Contains(text, "\n") }

// readTrustedCAs gives the inventory each certificate once, from the items' text or files.
func (c checker) readTrustedCAs() {
	c.cluster.TrustedCAs = nil
	for _, item := range c.root.Get("trusted_cas").List() {
		text := []byte(item.Text)
		var err error
		if !isPEM(item.Text) {
			text, err = read(item.Text)
		}
		var found []string
		if err == nil {
			found, err = certificates(text)
		}
		if err != nil {
			c.refuse(item, "%v", err)
		}
		c.cluster.TrustedCAs = append(c.cluster.TrustedCAs, found...)
	}
	slices.Sort(c.cluster.TrustedCAs)
	c.cluster.TrustedCAs = slices.Compact(c.cluster.TrustedCAs)
}

func certificates(text []byte) ([]string, error) {
	var found []string
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			return nil, fmt.Errorf("holds a block of the type %.40q; "+
				"give only certificates, which every user of a host can read", block.Type)
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return nil, fmt.Errorf("certificate %d cannot be read: %w", len(found)+1, err)
		}
		found = append(found, string(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})))
	}
	if len(found) == 0 || len(found) != strings.Count(string(text), "-----BEGIN") {
		return nil, errors.New("expected whole certificates in PEM form; " +
			"in the inventory itself, start the text with | so that its lines are kept")
	}
	return found, nil
}

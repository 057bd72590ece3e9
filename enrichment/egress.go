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

func egressStages() []stage {
	return []stage{
		{"ingress", []string{"fixed defaults"}, []string{"services.loadbalancer"}, (*enricher).fillIngress},
		{"proxy", []string{"fixed defaults"}, []string{"proxy"}, (*enricher).fillProxy},
		{"credentials", []string{"images"}, []string{"registry.credentials"}, (*enricher).fillCredentials},
		{"subnet lists", []string{"subnets"}, []string{"services.kubeadm.networking"}, (*enricher).trimSubnets},
	}
}

func (c checker) checkEgress() {
	c.checkIngress()
	c.checkOwnConfigs()
	c.checkProxy()
	c.checkCredentials()
	c.readTrustedCAs()
}

func (e *enricher) fillProxy() {
	proxy := e.root.Get("proxy")
	if plain := proxy.Get("http"); proxy.Get("https") == nil && e.text(plain) != "" {
		proxy.Fill("https", e.text(plain), "default: proxy.http")
		e.sources[proxy.Get("https")] = e.sources[plain] // so that it is masked as that is
	}
}

// checkProxy never quotes a URL, which may hold a password in a place where the masks would not find it.
func (c checker) checkProxy() {
	proxy := c.root.Get("proxy")
	for _, n := range []*doc.Node{proxy.Get("http"), proxy.Get("https")} {
		if !n.Typed() || n.Text == "" {
			continue
		}
		switch address, err := url.Parse(n.Text); {
		case err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" || strings.Count(n.Text, "@") > 1 ||
			strings.Trim(address.Path, "/")+address.RawQuery+address.Fragment != "":
			c.refuse(n, "expected a URL such as http://user:password@host:3128, with no path; in a password, signs such as @ / ? # %% need the filter url_quote")
		case strings.Count(address.Host, ":") > 1 && !strings.HasPrefix(address.Host, "["):
			c.refuse(n, "put an IPv6 address in brackets, as in http://[2001:db8::1]:3128")
		case address.Port() == "":
			c.refuse(n, "give the proxy's port, as programs disagree on the default")
		}
	}
	if c.cluster.Proxy.HTTPS == "" && c.cluster.Proxy.HTTP != "" {
		c.refuse(proxy.Get("https"), "is empty; remove it, and it follows http")
	}
	if c.cluster.Proxy.HTTPS == "" && !c.flawed[proxy] {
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

func (c checker) checkCredentials() {
	hosts := c.unique("host")
	for _, credential := range c.root.Get("registry", "credentials").List() {
		if credential.Get("hosts") == nil && !c.flawed[c.root.Get("registry")] {
			c.refuse(credential, "needs hosts, as registry has neither endpoints nor address")
		}
		if password := credential.Get("password"); password.String() == "" {
			c.refuse(password, "is empty")
		}
		for _, host := range credential.Get("hosts").List() {
			hosts.add(host.Text, host)
			if other := findSetting(c.service("cri", "containerdConfig"), fmt.Sprintf("%s.configs.%q.auth", registryTable, host.Text)); other != nil {
				c.refuse(credential, "%s already has a login in containerdConfig, on line %d; keep one of the two", host.Text, other.At.Line)
			}
		}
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
			return nil, fmt.Errorf("holds a block of the type %.40q; give only certificates, which every user of a host can read", block.Type)
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return nil, fmt.Errorf("certificate %d cannot be read: %w", len(found)+1, err)
		}
		found = append(found, string(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})))
	}
	if len(found) == 0 || len(found) != strings.Count(string(text), "-----BEGIN") {
		return nil, errors.New("expected whole certificates in PEM form; in the inventory itself, start the text with | so that its lines are kept")
	}
	return found, nil
}

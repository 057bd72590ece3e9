package enrichment

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestIngressIsOffUntilAskedFor(t *testing.T) {
	const at = "services.loadbalancer."
	expect(t, base, at+"ingress", "false", at+"target_ports", "21080 21443 20080 20443")
	expect(t, base+"services: {loadbalancer: {target_backend: ''}}", at+"ingress", "false", at+"target_backend", `"nginx"`)
	expect(t, base+"services: {loadbalancer: {target_ports: {envoy_http: '8080'}}}", at+"ingress", "true", at+"target_backend",
		`"envoy"`, at+"target_ports.envoy_http", "8080")
	expect(t, base+"services: {loadbalancer: {target_backend: nginx, ingress: false}}", at+"ingress", "false")
}

func TestDualStack(t *testing.T) {
	loaded := expect(t, changed("name: lb,", "name: lb, secondary_address: '2001:db8::1',")+`vrrp_ips: ['2001:db8::fa', 10.0.0.250]
services: {kubeadm: {networking: {podSubnet: '10.128.0.0/14, fd02::/48', serviceSubnet: '172.30.0.0/16,fd03::/112'}}}`,
		"services.kubeadm.networking.podSubnet", `"10.128.0.0/14,fd02::/48"`, "control_plain.internal", `"10.0.0.250"`)
	if sans := valuesAt(loaded, "services.kubeadm.apiServer.certSANs"); !strings.Contains(sans, `"2001:db8::1"`) || !strings.Contains(sans, `"2001:db8::fa"`) {
		t.Errorf("the certificate's names are %s", sans)
	}
	expect(t, "cluster_name: k\nnodes:\n- internal_address: 2001:0:0:0:0:0:0:1\n  roles: [control-plane]\nregistry: {address: '2001:db8::9', docker_port: 5000}",
		"services.kubeadm.networking.serviceSubnet", `"fd03::/112"`, "services.kubeadm.imageRepository", `"[2001:db8::9]:5000"`)
}

func TestEgressSecretsAreMasked(t *testing.T) {
	loaded := expect(t, base+`values: {word: 'open sesame'}
proxy: {http: 'http://me:{{ values.word | url_quote }}@proxy.test:3128'}
registry: {endpoints: ['https://mirror.test:5000/v2'], credentials: [{username: me, password: '{{ env.PASS }}'}]}`,
		"registry.credentials[0].hosts", `"mirror.test:5000"`)
	text, _ := loaded.YAML()
	if shown := string(text) + fmt.Sprintf("%+v", loaded.Cluster.Egress); strings.Contains(shown, "sesame") || strings.Contains(shown, "hunter2") {
		t.Errorf("a secret shows in\n%s", shown)
	}
	if got := loaded.Cluster.Proxy.HTTPS.Reveal(); got != "http://me:open+sesame@proxy.test:3128" {
		t.Errorf("proxy.https is %s", got)
	}
	expect(t, base+"registry: {credentials: [{hosts: [docker.io], username: me, password: x1y2}]}", "services.kubeadm.imageRepository", `"registry.k8s.io"`)
}

func TestTrustedCAsComeFromTextAndFiles(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	certificate, file := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), filepath.Join(t.TempDir(), "ca.pem")
	if err != nil || os.WriteFile(file, []byte("a comment\r\n"+strings.ReplaceAll(certificate, "\n", "\r\n")), 0o600) != nil {
		t.Fatal(err)
	}
	got := expect(t, base+fmt.Sprintf("trusted_cas: [%q, %q]", file, certificate)).Cluster.TrustedCAs
	if len(got) != 1 || got[0] != certificate {
		t.Errorf("got %q", got)
	}
}

func TestNetworkSlips(t *testing.T) {
	const dual = "services: {kubeadm: {networking: {podSubnet: '10.128.0.0/14,fd02::/48'}"
	for _, slip := range [][2]string{
		{base + "proxy: {http: 'http://proxy.test'}", "proxy.http: give the proxy's port"},
		{base + "proxy: {http: 'http://me:se#same@proxy.test:1'}", "proxy.http: expected a URL"},
		{base + "proxy: {http: 'http://me:se/same@proxy.test:1'}", "proxy.http: expected a URL"},
		{base + "proxy: {http: 'me:sesame@proxy.test:1'}", "proxy.http: expected a URL"},
		{base + "proxy: {http: 'http://proxy.test:1', no_proxy: ['*.a.test']}", "write a domain as .example.com"},
		{base + "proxy: {no_proxy: [a.test]}", "is not used"},
		{base + "trusted_cas: [absent.pem]", "trusted_cas[0]: open /site/absent.pem"},
		{base + "trusted_cas: ['-----BEGIN CERTIFICATE----- AAAA -----END CERTIFICATE-----']", "start the text with |"},
		{base + `trusted_cas: ["-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----"]`, "give only certificates"},
		{base + "registry: {credentials: [{username: a, password: b}]}", "needs hosts"},
		{base + "services: {loadbalancer: {target_ports: {http: 20443}}}", "port 20443"},
		{base + "services: {loadbalancer: {haproxy: {maintenance_mode: true}}}", `no address in vrrp_ips is marked "not bind"`},
		{base + "vrrp_ips: ['2001:db8::fa']", "give that node a secondary_address"},
		{changed("name: w,", "name: w, secondary_address: 10.0.0.9,"), "same IP family as internal_address"},
		{changed("name: w,", "name: w, secondary_address: 'fd02::9',") + dual + "}}", "overlaps the hosts' network"},
		{base + dual + ", controllerManager: {extraArgs: {node-cidr-mask-size: 24}}}}", "node-cidr-mask-size-ipv4"},
		{base + "services: {kubeadm: {networking: {podSubnet: 'fd02::/48,10.128.0.0/14'}}}", "goes first"},
		{base + "services: {kubeadm: {networking: {serviceSubnet: '172.30.0.0/16,fd03::/112'}}}", "need pods of both"},
	} {
		if got := fmt.Sprint(problems(slip[0])); !strings.Contains(got, slip[1]) || strings.Contains(got, "same@") {
			t.Errorf("%s\ngave %s\nwant %s", strings.TrimPrefix(slip[0], base), got, slip[1])
		}
	}
}

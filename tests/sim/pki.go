package sim

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"installer/internal/kubeadmconfig"
)

const (
	kubernetesFolder = "/etc/kubernetes"
	pkiFolder        = kubernetesFolder + "/pki"
	caCertificate    = pkiFolder + "/ca.crt"
	accountKey       = pkiFolder + "/sa.key"
	accountPublic    = pkiFolder + "/sa.pub"
	adminConf        = kubernetesFolder + "/admin.conf"
	// kubeletCertificate holds the key too.
	kubeletCertificate = "/var/lib/kubelet/pki/kubelet-client-current.pem"
)

// leaf is a certificate that kubeadm issues for each control plane.
type leaf struct {
	path      string // of the certificate, or of the kubeconfig that holds it
	authority string
	user      string // the static Pod that needs it, if any
}

func leaves() []leaf {
	return []leaf{
		{pkiFolder + "/apiserver.crt", "ca", apiServerPod},
		{pkiFolder + "/apiserver-kubelet-client.crt", "ca", apiServerPod},
		{pkiFolder + "/apiserver-etcd-client.crt", "etcd/ca", apiServerPod},
		{pkiFolder + "/front-proxy-client.crt", "front-proxy-ca", apiServerPod},
		{pkiFolder + "/etcd/server.crt", "etcd/ca", etcdPod},
		{pkiFolder + "/etcd/peer.crt", "etcd/ca", etcdPod},
		{pkiFolder + "/etcd/healthcheck-client.crt", "etcd/ca", ""},
		{adminConf, "ca", ""},
		{kubernetesFolder + "/super-admin.conf", "ca", ""},
		{kubernetesFolder + "/controller-manager.conf", "ca", "kube-controller-manager"},
		{kubernetesFolder + "/scheduler.conf", "ca", "kube-scheduler"},
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func keyBeside(certificate string) string { return strings.TrimSuffix(certificate, ".crt") + ".key" }

func (h *host) keyPair(name string) (tls.Certificate, error) {
	return tls.X509KeyPair([]byte(h.read(pkiFolder+"/"+name+".crt")), []byte(h.read(pkiFolder+"/"+name+".key")))
}

// sign returns a new certificate and key. A CA signs itself, and one of the host's CAs signs any other.
func (h *host) sign(template *x509.Certificate, authority string) (certificate, key string, err error) {
	private, key := newKey()
	if template.NotBefore.IsZero() {
		template.NotBefore = time.Now().Add(-time.Minute)
	}
	template.NotAfter = template.NotBefore.AddDate(10, 0, 0)
	signer := tls.Certificate{Leaf: template, PrivateKey: private}
	if !template.IsCA {
		template.NotAfter = template.NotBefore.AddDate(1, 0, 0)
		if signer, err = h.keyPair(authority); err != nil {
			return "", "", exit(1, "failure loading %s: %v", authority, err)
		}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, signer.Leaf, private.Public(), signer.PrivateKey))
	return inPEM("CERTIFICATE", der), key, nil
}

func newKey() (key *ecdsa.PrivateKey, text string) {
	key = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	return key, inPEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

func inPEM(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func subject(name string) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}}
}

func (h *host) issue(file string, template *x509.Certificate, authority string) error {
	certificate, key, err := h.sign(template, authority)
	if err == nil {
		h.write(file, certificate)
		h.write(keyBeside(file), key)
	}
	return err
}

// issueAuthorities makes the CAs, and a key for service accounts.
func (h *host) issueAuthorities() error {
	key, text := newKey()
	h.write(accountKey, text)
	h.write(accountPublic, inPEM("PUBLIC KEY", must(x509.MarshalPKIXPublicKey(key.Public()))))
	for _, name := range []string{"ca", "front-proxy-ca", "etcd/ca"} {
		template := subject(name)
		template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
		if err := h.issue(pkiFolder+"/"+name+".crt", template, ""); err != nil {
			return err
		}
	}
	return nil
}

func (h *host) issueServing(cluster kubeadmconfig.Cluster) error {
	template := subject("apiserver")
	for _, name := range append(cluster.SANs(), h.name, h.address.String(), "kubernetes") {
		if address, err := netip.ParseAddr(name); err == nil {
			template.IPAddresses = append(template.IPAddresses, net.IP(address.AsSlice()))
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return h.issue(pkiFolder+"/apiserver.crt", template, "ca")
}

func (h *host) issueLeaf(l leaf, cluster kubeadmconfig.Cluster) error {
	name, extension, _ := strings.Cut(path.Base(l.path), ".")
	switch {
	case name == "apiserver":
		return h.issueServing(cluster)
	case extension == "crt":
		return h.issue(l.path, subject(name), l.authority)
	}
	text, err := h.kubeconfigFor("kubernetes-"+name, cluster)
	if err == nil {
		h.write(l.path, text)
	}
	return err
}

func (h *host) kubeconfigFor(user string, cluster kubeadmconfig.Cluster) (string, error) {
	certificate, key, err := h.sign(subject(user), "ca")
	return fmt.Sprintf(`current-context: admin
contexts: [{name: admin, context: {cluster: kubernetes, user: admin}}]
clusters:
- name: kubernetes
  cluster:
    server: https://%s
    certificate-authority-data: %s
users:
- name: admin
  user:
    client-certificate-data: %s
    client-key-data: %s
`, cluster.Endpoint(), inBase64(h.read(caCertificate)), inBase64(certificate), inBase64(key)), err
}

// AgeKubeletCertificate gives a node's kubelet a certificate that it should have rotated by now, and that is still valid.
func (w *World) AgeKubeletCertificate(name string) error {
	defer w.lock()()
	return w.named[name].certifyKubelet(350 * 24 * time.Hour)
}

// certifyKubelet has the cluster sign the kubelet's client certificate. A simulated kubelet never rotates it.
func (h *host) certifyKubelet(age time.Duration) error {
	i := slices.IndexFunc(h.hosts, func(other *host) bool {
		return other.has(keyBeside(caCertificate)) && other.read(caCertificate) == h.read(caCertificate)
	})
	if i < 0 {
		return exit(1, "no control plane signs the kubelet's certificate")
	}
	template := subject("system:node:" + h.name)
	template.NotBefore = time.Now().Add(-age)
	certificate, key, err := h.hosts[i].sign(template, "ca")
	if err != nil {
		return err
	}
	return h.put(kubeletCertificate, certificate+key, "600", "")
}

// serverTLS reads the host's files, as an API server and etcd notice new ones by themselves.
func (h *host) serverTLS(name, authority string) (*tls.Config, error) {
	pair, err := h.keyPair(name)
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM([]byte(h.read(pkiFolder + "/" + authority + ".crt")))
	return &tls.Config{
		Certificates: []tls.Certificate{pair}, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert,
		NextProtos: []string{"h2", "http/1.1"}, CurvePreferences: []tls.CurveID{tls.X25519}, SessionTicketsDisabled: true,
	}, err
}

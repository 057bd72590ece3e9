package sim

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"time"

	"installer/internal/kubeadmconfig"
)

const (
	pkiFolder     = "/etc/kubernetes/pki"
	caCertificate = pkiFolder + "/ca.crt"
	adminConf     = "/etc/kubernetes/admin.conf"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (h *host) keyPair(name string) (tls.Certificate, error) {
	return tls.X509KeyPair([]byte(h.read(pkiFolder+"/"+name+".crt")), []byte(h.read(pkiFolder+"/"+name+".key")))
}

// sign returns a new certificate and key. A CA signs itself, and the host's CA signs all others.
func (h *host) sign(template *x509.Certificate) (certificate, key string, err error) {
	public, private, _ := ed25519.GenerateKey(nil)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Minute), time.Now().AddDate(1, 0, 0)
	signer := tls.Certificate{Leaf: template, PrivateKey: private}
	if !template.IsCA {
		if signer, err = h.keyPair("ca"); err != nil {
			return "", "", exit(1, "failure loading the CA: %v", err)
		}
	}
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, signer.Leaf, public, signer.PrivateKey))),
		encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private))), nil
}

func (h *host) issue(name string, template *x509.Certificate) error {
	template.Subject = pkix.Name{CommonName: name}
	certificate, key, err := h.sign(template)
	if err == nil {
		h.write(pkiFolder+"/"+name+".crt", certificate)
		h.write(pkiFolder+"/"+name+".key", key)
	}
	return err
}

// issueAuthorities makes one real CA. The others are only ever copied.
func (h *host) issueAuthorities() error {
	for _, name := range []string{"sa.key", "sa.pub", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt", "etcd/ca.key"} {
		h.write(pkiFolder+"/"+name, fmt.Sprint(h.next()))
	}
	return h.issue("ca", &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
}

func (h *host) issueServing(cluster kubeadmconfig.Cluster) error {
	template := &x509.Certificate{}
	for _, name := range append(cluster.SANs(), h.name, h.address.String(), "kubernetes") {
		if address, err := netip.ParseAddr(name); err == nil {
			template.IPAddresses = append(template.IPAddresses, net.IP(address.AsSlice()))
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return h.issue("apiserver", template)
}

func (h *host) issueAdmin(cluster kubeadmconfig.Cluster) error {
	certificate, key, err := h.sign(&x509.Certificate{Subject: pkix.Name{CommonName: "kubernetes-admin"}})
	if err != nil {
		return err
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	h.write(adminConf, fmt.Sprintf(`current-context: admin
contexts: [{name: admin, context: {cluster: kubernetes, user: admin}}]
clusters: [{name: kubernetes, cluster: {server: "https://%s", certificate-authority-data: %s}}]
users: [{name: admin, user: {client-certificate-data: %s, client-key-data: %s}}]
`, cluster.Endpoint(), encode(h.read(caCertificate)), encode(certificate), encode(key)))
	return nil
}

// serverTLS reads the host's files, as an API server notices new ones by itself.
func (h *host) serverTLS() (*tls.Config, error) {
	pair, err := h.keyPair("apiserver")
	authorities := x509.NewCertPool()
	authorities.AppendCertsFromPEM([]byte(h.read(caCertificate)))
	return &tls.Config{
		Certificates: []tls.Certificate{pair}, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert,
		NextProtos: []string{"h2", "http/1.1"}, CurvePreferences: []tls.CurveID{tls.X25519}, SessionTicketsDisabled: true,
	}, err
}

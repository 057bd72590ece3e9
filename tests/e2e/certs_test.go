//go:build e2e

package e2e

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"strings"
	"time"
)

// leafFiles are the files under /etc/kubernetes that hold a certificate with kubeadm's one-year life.
func (s *scenario) leafFiles(host string) []string {
	s.Helper()
	return strings.Fields(s.on(host, `find /etc/kubernetes/pki -name '*.crt' -not -name '*ca.crt' &&
		grep -l client-certificate-data /etc/kubernetes/*.conf`))
}

// mapCertificate replaces the certificate in a PEM file, or the client's in a kubeconfig.
func (s *scenario) mapCertificate(text string, change func(*x509.Certificate) []byte) string {
	s.Helper()
	if match := regexp.MustCompile(`client-certificate-data: (\S+)`).FindStringSubmatch(text); match != nil {
		inner, err := base64.StdEncoding.DecodeString(match[1])
		s.must(err)
		return strings.Replace(text, match[1], base64.StdEncoding.EncodeToString([]byte(s.mapCertificate(string(inner), change))), 1)
	}
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		s.Fatal("a file holds no certificate")
		return ""
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	s.must(err)
	return string(pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: change(certificate)}))
}

// backdateCertificates signs the control planes' leaf certificates again, for a year from issued, since lab hosts share
// the machine's clock. It returns what does the same to another certificate.
func backdateCertificates(s *scenario, issued time.Time) func(*x509.Certificate) []byte {
	planes := s.hosts(controlPlane)
	var authorities []tls.Certificate
	for _, name := range []string{"ca", "front-proxy-ca", "etcd/ca"} {
		both := []byte(s.on(planes[0], "cat /etc/kubernetes/pki/"+name+".{crt,key}"))
		pair, err := tls.X509KeyPair(both, both)
		s.must(err)
		authorities = append(authorities, pair)
	}
	backdate := func(leaf *x509.Certificate) []byte {
		for _, ca := range authorities {
			if leaf.CheckSignatureFrom(ca.Leaf) == nil {
				leaf.NotBefore, leaf.NotAfter = issued, issued.AddDate(1, 0, 0)
				signed, err := x509.CreateCertificate(rand.Reader, leaf, ca.Leaf, leaf.PublicKey, ca.PrivateKey)
				s.must(err)
				return signed
			}
		}
		s.Fatalf("none of the cluster's authorities signed %s", leaf.Subject)
		return nil
	}

	for _, host := range planes {
		for _, path := range s.leafFiles(host) {
			_, err := s.tryLab(s.mapCertificate(s.on(host, "cat "+path), backdate), "on", host, "cat >"+path)
			s.must(err)
		}
	}
	return backdate
}

// ageCertificates makes the control planes' leaf certificates nine months old, and restarts nothing.
func ageCertificates(s *scenario) { backdateCertificates(s, time.Now().AddDate(0, -9, 0)) }

// expireCertificates does to the cluster what a year does.
func expireCertificates(s *scenario) {
	expire := backdateCertificates(s, time.Now().AddDate(-1, 0, -1))
	for _, host := range s.hosts(controlPlane) {
		s.on(host, `export CONTAINER_RUNTIME_ENDPOINT=unix:///run/containerd/containerd.sock
			set -o pipefail
			crictl ps -q --name '^(etcd|kube-apiserver|kube-controller-manager|kube-scheduler)$' | xargs -r crictl stop --timeout 1`)
	}
	// Before the local kubeconfig expires too, so that it is the servers that fail.
	if _, err := s.tryKubectl("", "get", "--raw=/readyz"); err == nil {
		s.Error("the API still answers")
	}
	s.write("kubeconfig", s.mapCertificate(s.read("kubeconfig"), expire))
}

func (s *scenario) wantValidCertificates() {
	s.Helper()
	check := func(where, text string) {
		s.mapCertificate(text, func(leaf *x509.Certificate) []byte {
			if leaf.NotAfter.Before(time.Now().AddDate(0, 11, 0)) {
				s.Errorf("%s expires on %s", where, leaf.NotAfter)
			}
			return leaf.Raw
		})
	}
	check("the local kubeconfig", s.read("kubeconfig"))
	for _, host := range s.hosts(controlPlane) {
		for _, path := range s.leafFiles(host) {
			check(path+" on "+host, s.on(host, "cat "+path))
		}
	}
}

// Package pki parses, compares and names a cluster's certificates.
package pki

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/util/cert"
)

const (
	// KubeletClient is the name of the certificate that a kubelet shows to the API.
	KubeletClient = "kubelet-client"
	// NodeUser and the node's name make up that certificate's common name.
	NodeUser = "system:node:"
	// NodeGroup is its organization.
	NodeGroup = "system:nodes"
	// DefaultValidity is how long kubeadm's certificates last without a certificateValidityPeriod.
	DefaultValidity = 365 * 24 * time.Hour
)

// Authorities names the CAs of a kubeadm cluster.
func Authorities() []string { return []string{"ca", "front-proxy-ca", "etcd-ca"} }

// Renewable names the certificates that kubeadm renews.
func Renewable() []string {
	return []string{
		"apiserver", "apiserver-etcd-client", "apiserver-kubelet-client", "front-proxy-client",
		"etcd-server", "etcd-peer", "etcd-healthcheck-client",
		"admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf",
	}
}

// SignerOf names the CA of a renewable certificate.
func SignerOf(name string) string {
	switch {
	case strings.Contains(name, "etcd-"):
		return "etcd-ca"
	case name == "front-proxy-client":
		return "front-proxy-ca"
	}
	return "ca"
}

// Parse returns the first certificate in PEM text.
func Parse(text []byte) (*x509.Certificate, error) {
	chain, err := cert.ParseCertsPEM(text)
	if err != nil {
		return nil, err
	}
	return chain[0], nil
}

// Certificates returns the certificates in PEM text, without any key that is among them, or nil if there are none.
func Certificates(text string) []byte {
	chain, err := cert.ParseCertsPEM([]byte(text))
	if err != nil {
		return nil
	}
	encoded, _ := cert.EncodeCertificates(chain...) // it writes to memory
	return encoded
}

// CADigest identifies a CA file by the public key, which a renewal keeps, of its first certificate, which kubeadm
// signs with. A file with no certificate is known by its text. White space makes no difference.
func CADigest(file string) string {
	text := strings.Join(strings.Fields(file), "")
	_, body, _ := strings.Cut(text, "-----BEGINCERTIFICATE-----")
	body, _, _ = strings.Cut(body, "-")
	der, _ := base64.StdEncoding.DecodeString(body) // what is damaged does not parse
	if certificate, err := x509.ParseCertificate(der); err == nil {
		return fmt.Sprintf("%x", sha256.Sum256(certificate.RawSubjectPublicKeyInfo))
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
}

// SameCA reports whether two CA files have a key in common, as a renewed certificate has with the old one.
func SameCA(a, b string) bool {
	if slices.Equal(strings.Fields(a), strings.Fields(b)) {
		return true
	}
	ours, _ := cert.ParseCertsPEM([]byte(a)) // a file that cannot be read has no key
	theirs, _ := cert.ParseCertsPEM([]byte(b))
	return slices.ContainsFunc(ours, func(one *x509.Certificate) bool {
		return slices.ContainsFunc(theirs, func(other *x509.Certificate) bool {
			return bytes.Equal(one.RawSubjectPublicKeyInfo, other.RawSubjectPublicKeyInfo)
		})
	})
}

// Overdue reports whether a certificate is past nine tenths of its life, by when a kubelet would have replaced its own.
func Overdue(certificate *x509.Certificate, now time.Time) bool {
	// Some releases of kubeadm start a certificate's life with that of its CA, years before they issue it.
	life := min(certificate.NotAfter.Sub(certificate.NotBefore), DefaultValidity)
	return certificate.NotAfter.Sub(now) < life/10
}

// InLastThird reports whether a certificate is past two thirds of its life. If that seems to start with its CA's, as
// some releases of kubeadm have it, it counts as no longer than validity. ca may be nil.
func InLastThird(certificate, ca *x509.Certificate, validity time.Duration, now time.Time) bool {
	life := certificate.NotAfter.Sub(certificate.NotBefore)
	if ca != nil && !certificate.NotBefore.After(ca.NotBefore) {
		life = min(life, validity)
	}
	return certificate.NotAfter.Sub(now) < life/3
}

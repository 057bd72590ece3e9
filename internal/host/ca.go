package host

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"strings"
)

// CADigest returns State.CA for a host that has this CA file. It goes by the public key, which a renewal keeps, of the
// first certificate, which kubeadm signs with. A file with no certificate is known by its text.
func CADigest(pem string) string {
	text := strings.Join(strings.Fields(pem), "") // as the facts have it, on one line
	_, body, _ := strings.Cut(text, "-----BEGINCERTIFICATE-----")
	body, _, _ = strings.Cut(body, "-")
	der, _ := base64.StdEncoding.DecodeString(body) // what is damaged does not parse
	if certificate, err := x509.ParseCertificate(der); err == nil {
		return fmt.Sprintf("%x", sha256.Sum256(certificate.RawSubjectPublicKeyInfo))
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
}

package backup

import (
	"bytes"
	"crypto/x509"
	"slices"
	"strings"

	"k8s.io/client-go/util/cert"
)

// CAPath is the cluster's CA certificate, on every node and among a backup's Files.
const CAPath = "/etc/kubernetes/pki/ca.crt"

// Identity tells one cluster from another. A name alone does not: anybody can choose it again.
type Identity struct {
	Name string
	CA   string // in PEM
}

// Identity returns the cluster that the backup is of.
func (c Contents) Identity() Identity { return Identity{c.Cluster, c.File(CAPath)} }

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

// identity reads on as far as the CA, which comes before the snapshot.
func (s *stream) identity() (Identity, error) {
	var ca strings.Builder
	for _, listed := range s.Entries {
		if listed.Name == filesFolder+CAPath && listed.Size <= memoryLimit {
			_, err := s.copyNext(&ca, listed)
			return Identity{s.Cluster, ca.String()}, err
		}
		if _, err := s.entries.Next(); err != nil {
			return Identity{}, explain(err)
		}
	}
	return Identity{Name: s.Cluster}, nil
}

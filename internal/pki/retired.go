package pki

import (
	"slices"
	"strings"
)

// The keys that can be rotated, as `installer rotate` names them.
const (
	CAKey             = "ca"
	ServiceAccountKey = "service-account-key"
	EncryptionKey     = "encryption-key"
)

// Retired lists the keys that a cluster has rotated away, oldest first, each as "KIND DIGEST".
type Retired []string

// ParseRetired reads the file layout.Retired.
func ParseRetired(text string) Retired {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// Text is the reverse of ParseRetired.
func (r Retired) Text() string { return strings.Join(append(slices.Clone(r), ""), "\n") }

// Has reports whether a key is among them.
func (r Retired) Has(kind, digest string) bool { return slices.Contains(r, kind+" "+digest) }

// With returns the list with one more key.
func (r Retired) With(kind, digest string) Retired {
	if r.Has(kind, digest) {
		return r
	}
	return append(slices.Clone(r), kind+" "+digest)
}

// ClusterID identifies a cluster for life, by the first CA that it had. ca is the CADigest of its present one.
func (r Retired) ClusterID(ca string) string {
	for _, line := range r {
		if digest, isCA := strings.CutPrefix(line, CAKey+" "); isCA {
			ca = digest
			break
		}
	}
	return ca[:min(len(ca), 16)]
}

// CADigests returns the CADigest of each certificate in a file. White space makes no difference.
func CADigests(file string) (digests []string) {
	for one := range strings.SplitAfterSeq(strings.Join(strings.Fields(file), ""), "-----ENDCERTIFICATE-----") {
		if strings.Contains(one, "-----BEGINCERTIFICATE-----") {
			digests = append(digests, CADigest(one))
		}
	}
	return digests
}

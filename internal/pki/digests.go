package pki

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"

	"k8s.io/client-go/util/keyutil"
)

// KeyIDs returns, for each key in sa.pub, the `kid` of the tokens that it verifies. They are its digests in Retired.
func KeyIDs(publicPEM string) (ids []string) {
	keys, _ := keyutil.ParsePublicKeysPEM([]byte(publicPEM)) // a file that cannot be read has no key
	for _, key := range keys {
		der, _ := x509.MarshalPKIXPublicKey(key) // it was parsed as RSA or ECDSA
		digest := sha256.Sum256(der)
		ids = append(ids, base64.RawURLEncoding.EncodeToString(digest[:]))
	}
	return ids
}

// SecretDigest returns the digest in Retired of an encryption key, given its base64 text.
func SecretDigest(key string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(key))) }

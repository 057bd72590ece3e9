package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Pair is a private key with its certificate or public key, in PEM.
type Pair struct {
	Public  string `json:"public"`
	Private string `json:"private,omitempty"`
}

// backdated covers the clocks of hosts that are a little behind ours.
const backdated = time.Hour

// Reissue returns a certificate with the names and uses of an old one, for a new key of the same kind.
// With no CA it signs itself.
func Reissue(old *x509.Certificate, ca *Pair, life time.Duration) (Pair, error) {
	key, private, err := keyLike(old.PublicKey)
	if err != nil {
		return Pair{}, err
	}
	template := &x509.Certificate{
		RawSubject: old.RawSubject, DNSNames: old.DNSNames, IPAddresses: old.IPAddresses, URIs: old.URIs,
		KeyUsage: old.KeyUsage, ExtKeyUsage: old.ExtKeyUsage, IsCA: old.IsCA, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-min(backdated, life/20)), NotAfter: time.Now().Add(life),
	}
	parent, signer := template, crypto.PrivateKey(key)
	if ca != nil {
		loaded, err := tls.X509KeyPair([]byte(ca.Public), []byte(ca.Private))
		if err != nil {
			return Pair{}, err
		}
		parent, signer = loaded.Leaf, loaded.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	return Pair{string(pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: der})), private}, err
}

// NewSigningKey returns a key for tokens, of the same kind as the first in some PEM text.
func NewSigningKey(oldPublic string) (Pair, error) {
	old, err := keyutil.ParsePublicKeysPEM([]byte(oldPublic))
	if err != nil {
		return Pair{}, err
	}
	key, private, err := keyLike(old[0])
	if err != nil {
		return Pair{}, err
	}
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	return Pair{string(pem.EncodeToMemory(&pem.Block{Type: keyutil.PublicKeyBlockType, Bytes: der})), private}, err
}

func keyLike(old crypto.PublicKey) (key crypto.Signer, text string, err error) {
	switch old := old.(type) {
	case *rsa.PublicKey:
		key, err = rsa.GenerateKey(rand.Reader, old.N.BitLen())
	case *ecdsa.PublicKey:
		key, err = ecdsa.GenerateKey(old.Curve, rand.Reader)
	default:
		err = fmt.Errorf("kubeadm makes no key of the type %T", old)
	}
	if err != nil {
		return nil, "", err
	}
	encoded, err := keyutil.MarshalPrivateKeyToPEM(key)
	return key, string(encoded), err
}

package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"k8s.io/client-go/util/keyutil"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func selfSigned(template *x509.Certificate, key crypto.Signer) *x509.Certificate {
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))))
}

func TestReissueKeepsNamesAndUsesButNotTheKey(t *testing.T) {
	oldCA := selfSigned(&x509.Certificate{
		Subject: pkix.Name{CommonName: "kubernetes"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)))
	old := selfSigned(&x509.Certificate{
		Subject:  pkix.Name{CommonName: "system:node:w1", Organization: []string{NodeGroup}},
		DNSNames: []string{"w1"}, IPAddresses: []net.IP{net.IPv4(192, 0, 2, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, must(rsa.GenerateKey(rand.Reader, 1024)))
	pair := must(Reissue(oldCA, nil, 10*DefaultValidity))
	leafPair := must(Reissue(old, &pair, DefaultValidity))
	ca, leaf := must(Parse([]byte(pair.Public))), must(tls.X509KeyPair([]byte(leafPair.Public), []byte(leafPair.Private))).Leaf

	describe := func(c *x509.Certificate) string {
		return fmt.Sprintln(c.Subject, c.DNSNames, c.IPAddresses, c.KeyUsage, c.ExtKeyUsage, c.IsCA, len(c.RawSubjectPublicKeyInfo))
	}
	for before, after := range map[*x509.Certificate]*x509.Certificate{oldCA: ca, old: leaf} {
		if describe(after) != describe(before) || slices.Equal(after.RawSubjectPublicKeyInfo, before.RawSubjectPublicKeyInfo) {
			t.Errorf("%s became %s, or has kept its key", describe(before), describe(after))
		}
	}
	both := x509.NewCertPool() // they have one name
	both.AddCert(oldCA)
	both.AddCert(ca)
	for offset, valid := range map[time.Duration]bool{-30 * time.Minute: true, DefaultValidity - time.Hour: true, DefaultValidity + time.Hour: false} {
		_, err := leaf.Verify(x509.VerifyOptions{Roots: both, CurrentTime: time.Now().Add(offset), KeyUsages: leaf.ExtKeyUsage})
		if (err == nil) != valid {
			t.Errorf("in %s: %v", offset, err)
		}
	}
	if short := must(Parse([]byte(must(Reissue(old, &pair, time.Hour)).Public))); InLastThird(short, ca, time.Hour, time.Now().Add(30*time.Minute)) {
		t.Error("backdating has used up a short life")
	}
	if _, err := Reissue(must(Parse([]byte(issue(t, 1)))), nil, time.Hour); err == nil {
		t.Error("an ed25519 key was replaced")
	}
	if _, err := Reissue(old, &Pair{pair.Public, leafPair.Private}, time.Hour); err == nil {
		t.Error("a CA signed with another's key")
	}
}

func TestNewSigningKey(t *testing.T) {
	der := must(x509.MarshalPKIXPublicKey(must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)).Public()))
	old := string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
	pair := must(NewSigningKey(old))
	key := must(keyutil.ParsePrivateKeyPEM([]byte(pair.Private))).(*ecdsa.PrivateKey)
	if key.Curve != elliptic.P384() || !key.PublicKey.Equal(must(keyutil.ParsePublicKeysPEM([]byte(pair.Public)))[0]) {
		t.Error("the key is of another kind, or its halves do not match")
	}
	if ids := KeyIDs(old + pair.Public); len(ids) != 2 || ids[0] == ids[1] {
		t.Errorf("the keys are %q", ids)
	}
	if _, err := NewSigningKey("damaged"); err == nil {
		t.Error("a damaged key got a successor")
	}
}

package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"slices"
	"testing"
)

func TestKeyIDs(t *testing.T) {
	var file []byte
	var want []string
	for range 2 {
		key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		der, _ := x509.MarshalPKIXPublicKey(key.Public())
		sum := sha256.Sum256(der)
		file = append(file, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})...)
		want = append(want, base64.RawURLEncoding.EncodeToString(sum[:]))
	}
	if got := KeyIDs(string(file)); !slices.Equal(got, want) || KeyIDs("no key") != nil {
		t.Errorf("got %v, want %v", got, want)
	}
}

package host_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/pki"
)

func TestACAIsKnownByItsKey(t *testing.T) {
	m := hosttest.New(t)
	m.Boot()
	issue := func(key ed25519.PrivateKey) string {
		template := &x509.Certificate{} // gets a random serial number
		der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		hosttest.WantEqual(t, err, nil)
		text := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
		m.Write("/etc/kubernetes/pki/ca.crt", text)
		h := m.Host()
		hosttest.WantEqual(t, h.Gather(t.Context()), nil)
		hosttest.WantEqual(t, h.Facts.State.CA, pki.CADigest(text))
		return h.Facts.State.CA
	}
	_, ours, _ := ed25519.GenerateKey(nil)
	_, other, _ := ed25519.GenerateKey(nil)
	first := issue(ours)
	hosttest.WantEqual(t, issue(ours), first)
	hosttest.WantEqual(t, issue(other) == first, false)
}

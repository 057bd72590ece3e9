package pki

import (
	"bytes"
	"crypto/ed25519"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"
)

func issue(t *testing.T, seed byte) string {
	t.Helper()
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
	ca, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "kubernetes"}, key)
	if err != nil {
		t.Fatal(err)
	}
	text, err := cert.EncodeCertificates(ca)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestACAIsKnownByItsKey(t *testing.T) {
	ours, renewed, theirs := issue(t, 1), issue(t, 1), issue(t, 2)
	for other, want := range map[string]bool{renewed: true, theirs + ours: true, theirs: false, "": false, "damaged": false} {
		if SameCA(ours, other) != want {
			t.Errorf("SameCA: want %t for %q", want, other)
		}
	}
	for other, want := range map[string]bool{strings.ReplaceAll(renewed, "\n", ""): true, ours + theirs: true, theirs + ours: false, "damaged": false} {
		if (CADigest(ours) == CADigest(other)) != want {
			t.Errorf("CADigest: want %t for %q", want, other)
		}
	}
}

// Package backuptest makes the keys and snapshots of backups for tests.
package backuptest

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"io"
	"path/filepath"
	"testing"

	"filippo.io/age"
	"go.etcd.io/etcd/server/v3/lease"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.uber.org/zap"
	"k8s.io/client-go/util/cert"
)

// Must panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// NewAgeKey returns a key of the kind that the inventory takes.
func NewAgeKey() *age.X25519Identity {
	return Must(age.GenerateX25519Identity())
}

// NewCA returns a certificate and its key.
func NewCA() (certificate, key string) {
	private := Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	encode := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return encode("CERTIFICATE", Must(cert.NewSelfSignedCACert(cert.Config{CommonName: "ca"}, private)).Raw),
		encode("EC PRIVATE KEY", Must(x509.MarshalECPrivateKey(private)))
}

// Snapshot returns what writes an etcd snapshot with the values. Each key has had another, and an empty one is deleted.
func Snapshot(t testing.TB, values map[string]string) func(io.Writer) error {
	database := backend.NewDefaultBackend(zap.NewNop(), filepath.Join(t.TempDir(), "db"))
	defer database.Close()
	store := mvcc.NewStore(zap.NewNop(), database, &lease.FakeLessor{}, mvcc.StoreConfig{})
	defer store.Close()
	for key, value := range values {
		store.Put([]byte(key), []byte("older"), lease.NoLease)
		if store.Put([]byte(key), []byte(value), lease.NoLease); value == "" {
			store.DeleteRange([]byte(key), nil)
		}
	}
	snapshot := database.Snapshot()
	defer snapshot.Close()
	var content bytes.Buffer
	Must(snapshot.WriteTo(&content))
	sum := sha256.Sum256(content.Bytes())
	return func(w io.Writer) error {
		_, err := w.Write(append(content.Bytes(), sum[:]...))
		return err
	}
}

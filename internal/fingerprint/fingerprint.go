// Package fingerprint makes digests that are safe to publish although they cover secrets.
package fingerprint

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/secret"
)

// keyFile is the same on every control plane, also with an external CA, and can be read while the API is down.
const keyFile = layout.PKI + "/sa.key"

// Key makes keyed digests. Without root on a control plane, nobody can test a guessed password against one.
type Key struct{ material secret.Value }

// ReadKey derives the cluster's Key from the one that signs its service account tokens.
func ReadKey(ctx context.Context, controlPlane *host.Host) (Key, error) {
	text, err := controlPlane.ReadFile(ctx, keyFile)
	if err == nil && text == "" {
		err = fmt.Errorf("%s has no %s", controlPlane.Name, keyFile)
	}
	return Key{secret.Value(text)}.For("installer fingerprint"), err
}

// For returns a Key whose digests cannot be matched with those for another purpose.
func (k Key) For(purpose string) Key { return Key{secret.Value(k.mac([]byte(purpose)))} }

// Sum returns a digest of plain data as JSON, where a secret.Value shows only as its mask.
func (k Key) Sum(values ...any) string {
	data, _ := json.Marshal(values) // plain data always encodes
	return hex.EncodeToString(k.mac(data)[:16])
}

// Each returns a digest for each of an inventory's inputs. Equal values under two keys get different ones.
func (k Key) Each(inputs map[string]secret.Value) map[string]string {
	digests := make(map[string]string, len(inputs))
	for path, value := range inputs {
		digests[path] = k.Sum(path, []byte(value.Reveal()))
	}
	return digests
}

func (k Key) mac(data []byte) []byte {
	mac := hmac.New(sha256.New, []byte(k.material.Reveal()))
	mac.Write(data)
	return mac.Sum(nil)
}

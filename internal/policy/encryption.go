package policy

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"

	"installer/internal/overlay"
	"installer/internal/secret"
)

// Encryption is the content of EncryptionPath. With it, an API server reads both encrypted and plain Secrets.
type Encryption struct {
	Key secret.Value // empty if there is no file
	// Writes says that Secrets are encrypted when they are written.
	Writes bool
}

// NewKey returns a random key.
func NewKey() secret.Value {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	return secret.Value(base64.StdEncoding.EncodeToString(key))
}

// Text renders the EncryptionConfiguration, whose first provider is the one that writes.
func (e Encryption) Text() string {
	keys := []any{overlay.Document{"name": "key1", "secret": e.Key.Reveal()}}
	providers := []any{
		overlay.Document{"identity": overlay.Document{}}, overlay.Document{"secretbox": overlay.Document{"keys": keys}},
	}
	if e.Writes {
		slices.Reverse(providers)
	}
	return overlay.Text(overlay.Document{
		"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
		"resources": []any{overlay.Document{"resources": []string{"secrets"}, "providers": providers}},
	})
}

var keyLine = regexp.MustCompile(`(?m)^ *secret: (\S+)$`)

// ParseEncryption reads what Text wrote. Anything else is an error, since writing over it could lose a key.
func ParseEncryption(text string) (Encryption, error) {
	if text == "" {
		return Encryption{}, nil
	}
	if match := keyLine.FindStringSubmatch(text); match != nil {
		for _, writes := range []bool{false, true} {
			if e := (Encryption{secret.Value(match[1]), writes}); e.Text() == text {
				return e, nil
			}
		}
	}
	return Encryption{}, fmt.Errorf("%s is not as this installer writes it, and is left alone; to manage it yourself, "+
		"give it another name and put that in the API server's flag %s", EncryptionPath, EncryptionFlag)
}

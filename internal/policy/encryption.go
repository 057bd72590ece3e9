package policy

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"installer/internal/overlay"
	"installer/internal/secret"
)

// Encryption is the content of EncryptionPath. With it, an API server reads both encrypted and plain Secrets.
type Encryption struct {
	Key secret.Value // empty if there is no file
	// Writes says that Secrets are encrypted when they are written.
	Writes bool
	// Second is a key that is only read, during a rotation.
	Second secret.Value
	// Generation counts the rotations before Key, and gives it its name. Second has its own.
	Generation, SecondGeneration int
}

// KeyName is the name that the stored Secrets carry of a key.
func KeyName(generation int) string { return fmt.Sprint("key", generation+1) }

// NewKey returns a random key.
func NewKey() secret.Value {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	return secret.Value(base64.StdEncoding.EncodeToString(key))
}

// Text renders the EncryptionConfiguration, whose first provider is the one that writes.
func (e Encryption) Text() string {
	keys := []any{overlay.Document{"name": KeyName(e.Generation), "secret": e.Key.Reveal()}}
	if e.Second != "" {
		keys = append(keys, overlay.Document{"name": KeyName(e.SecondGeneration), "secret": e.Second.Reveal()})
	}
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

var keyLine = regexp.MustCompile(`(?m)name: key(\d+)\n *secret: (\S+)$`)

// ParseEncryption reads what Text wrote. Anything else is an error, since writing over it could lose a key.
func ParseEncryption(text string) (Encryption, error) {
	if text == "" {
		return Encryption{}, nil
	}
	var e Encryption
	for i, match := range keyLine.FindAllStringSubmatch(text, 2) {
		if number, _ := strconv.Atoi(match[1]); i == 0 {
			e.Key, e.Generation = secret.Value(match[2]), number-1
		} else {
			e.Second, e.SecondGeneration = secret.Value(match[2]), number-1
		}
	}
	for _, e.Writes = range []bool{false, true} {
		if e.Key != "" && e.Text() == text {
			return e, nil
		}
	}
	return Encryption{}, fmt.Errorf("%s is not as this installer writes it, and is left alone; to manage it yourself, "+
		"give it another name and put that in the API server's flag %s", EncryptionPath, EncryptionFlag)
}

package backup

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	"installer/internal/layout"
	"installer/internal/pki"
)

// Revives returns the kinds of the retired keys that the backup holds.
func (c Contents) Revives(retired pki.Retired) (kinds []string) {
	held := map[string][]string{
		pki.CAKey:             pki.CADigests(c.File(layout.CA)),
		pki.ServiceAccountKey: pki.KeyIDs(c.File(layout.PKI + "/sa.pub")),
	}
	for _, key := range c.EncryptionKeys() {
		held[pki.EncryptionKey] = append(held[pki.EncryptionKey], pki.SecretDigest(key.Secret.Reveal()))
	}
	for kind, digests := range held {
		if slices.ContainsFunc(digests, func(digest string) bool { return retired.Has(kind, digest) }) {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

// FilesToPlace returns what a restored control plane gets. From the middle of a rotation, that is only the CAs that
// were signing, since the controller-manager cannot sign with a bundle.
func (c Contents) FilesToPlace() ([]File, error) {
	if c.File(layout.Signer) == "" {
		return c.Files, nil
	}
	bundles := []string{layout.CA, layout.PKI + "/front-proxy-ca.crt", layout.PKI + "/etcd/ca.crt"}
	files := slices.DeleteFunc(slices.Clone(c.Files), func(file File) bool { return file.Path == layout.Signer })
	for i, file := range files {
		if !slices.Contains(bundles, file.Path) {
			continue
		}
		key := strings.TrimSuffix(file.Path, ".crt") + ".key"
		if files[i].Content = certificateOf(c.File(key), file.Content); files[i].Content == "" {
			return nil, fmt.Errorf("no certificate in its %s matches %s", file.Path, key)
		}
	}
	return files, nil
}

func certificateOf(key, bundle string) string {
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		certificate := pem.EncodeToMemory(block)
		if _, err := tls.X509KeyPair(certificate, []byte(key)); err == nil {
			return string(certificate)
		}
	}
	return ""
}

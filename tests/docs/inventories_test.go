package docs_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"installer/enrichment"
)

// required is what a fragment gets, key by key, unless it has that key itself.
var required = map[string]string{
	"cluster_name": "cluster_name: k8s.example.com\n",
	"nodes": `nodes:
  - {name: cp1, internal_address: 192.0.2.11, roles: [control-plane]}
  - {name: w1, internal_address: 192.0.2.21, roles: [worker]}
`,
}

var variable = regexp.MustCompile(`env\.(\w+)`)

// Every yaml block in the manual is a cluster.yaml, or some top-level keys of one.
func TestInventoriesLoad(t *testing.T) {
	folder, found := t.TempDir(), 0
	must(t, os.WriteFile(filepath.Join(folder, "company-root.pem"), certificate(t), 0o600))
	for _, p := range manual(t) {
		for _, b := range p.blocks() {
			if b.language != "yaml" {
				continue
			}
			found++
			t.Run(fmt.Sprint(p.path, ":", b.line), func(t *testing.T) {
				text, options := completed(b.text)
				loaded, err := enrichment.Parse(filepath.Join(folder, "cluster.yaml"), []byte(text), options)
				must(t, err)
				for _, warning := range loaded.Warnings {
					t.Error(warning)
				}
			})
		}
	}
	if found == 0 {
		t.Fatal("the manual has no inventory")
	}
}

// completed adds what a fragment takes for granted: the required keys, and the environment variables that it reads.
func completed(text string) (string, enrichment.Options) {
	for key, lines := range required {
		if !regexp.MustCompile("(?m)^" + key + ":").MatchString(text) {
			text += lines
		}
	}
	env := map[string]string{}
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		env[match[1]] = "example"
	}
	return text, enrichment.Options{Env: env}
}

func certificate(t *testing.T) []byte {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// Package savedplan is the file that lets one job apply exactly what another has shown for review.
// It has names and keyed digests, and no value from the inventory or from a host.
package savedplan

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"installer/internal/diag"
	"installer/internal/report"
)

const (
	format = 1
	kind   = "saved-plan"
)

// Plan is a saved plan.
type Plan struct {
	Format int    `json:"version"`
	Kind   string `json:"kind"`
	// Installer is the version of the program that made it.
	Installer string    `json:"installer"`
	Created   time.Time `json:"created"`
	Cluster   string    `json:"cluster"`
	// CA is the digest of the cluster's public key.
	CA string `json:"ca"`
	// Upgrade says that the plan is an upgrade to the inventory's version.
	Upgrade bool `json:"upgrade"`
	// Flags are those that shaped the plan, by name, and Bundle is the digest of its bundle.
	Flags  map[string]string `json:"flags"`
	Bundle string            `json:"bundle,omitempty"`
	// Salt keeps two plans from showing which values they share.
	Salt  string `json:"salt"`
	Steps []Step `json:"steps"`
	// Inventory has a digest for each key.
	Inventory map[string]string `json:"inventory"`
	// Signature is keyed and shows an edit. Checksum is not, and shows damage before any host is logged in to.
	Signature string `json:"signature"`
	Checksum  string `json:"checksum"`
}

// content is what the signature and the checksum cover.
func (p Plan) content() Plan {
	p.Signature, p.Checksum = "", ""
	return p
}

func (p Plan) checksum() string {
	data, _ := json.Marshal(p.content()) // plain data always encodes
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// CheckTarget refuses a path that a plan cannot be written to, or that holds something else.
func CheckTarget(path string) error {
	if path == "" || path == "-" {
		return diag.Refuse("--out needs the name of a file")
	}
	info, err := os.Stat(path)
	if err != nil {
		if folder, err := os.Stat(filepath.Dir(path)); err != nil || !folder.IsDir() {
			return diag.Refuse("--out: there is no folder %s", filepath.Dir(path))
		}
		return nil
	}
	if !info.Mode().IsRegular() || info.Size() > 0 && !beginsAsPlan(path) {
		return diag.Refuse("--out: %s exists and is not a saved plan, so it is not replaced", path)
	}
	return nil
}

// beginsAsPlan also knows a plan that is damaged further on.
func beginsAsPlan(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 100)) // what cannot be read is no plan
	return bytes.Contains(head, []byte(`"`+kind+`"`))
}

// Write saves the plan.
func (p *Plan) Write(path string) error {
	var text bytes.Buffer
	p.Checksum = p.checksum()
	if err := report.JSON(&text, p); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

// Read opens a saved plan. The error is a refusal.
func Read(path string) (*Plan, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, diag.Refuse("cannot read the saved plan: %w", err)
	}
	var p Plan
	err = json.Unmarshal(data, &p) // this fills in the format even where a newer one has changed another field's type
	switch {
	case p.Kind == kind && p.Format > format:
		return nil, diag.Refuse("%s has format %d, and this installer reads format %d; use the one that made it",
			path, p.Format, format)
	case p.Kind != kind && !beginsAsPlan(path):
		return nil, diag.Refuse("%s is not a saved plan; `installer plan --out FILE` writes one", path)
	case err != nil:
		return nil, diag.Refuse("%s is damaged or truncated (%v); make a new plan", path, err)
	case p.Checksum != p.checksum():
		return nil, diag.Refuse("%s is damaged or was edited: its checksum does not match; make a new plan", path)
	}
	return &p, nil
}

// Package keys works out and places the files that a host has in each stage of a rotation.
package keys

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/pki"
	"installer/internal/policy"
)

// Stage is how far a host is between the old key and the new.
type Stage int

// The stages, in order. Every host must be through one before any begins the next.
const (
	// Trust uses the old key, and accepts both.
	Trust Stage = iota
	// Switch uses the new key, and accepts both.
	Switch
	// Drop knows only the new key.
	Drop
)

// Rotation is the old and the new keys of one kind. It is stored on the control planes until the rotation ends.
type Rotation struct {
	Format int    `json:"format"`
	Kind   string `json:"kind"`
	// Old and New are by the name of their files below layout.PKI, such as etcd/ca. Old has no private key of a CA.
	Old map[string]pki.Pair `json:"old"`
	New map[string]pki.Pair `json:"new"`
	// Life is that of the certificates which the new CAs sign.
	Life time.Duration `json:"life,omitempty"`
	// Retired is the cluster's list, with the old key in it.
	Retired pki.Retired `json:"retired"`
}

const format = 1

func newRotation(kind string, h *host.Host) *Rotation {
	return &Rotation{
		Format: format, Kind: kind, Old: map[string]pki.Pair{}, New: map[string]pki.Pair{}, Retired: h.Facts.Retired,
	}
}

// Store writes the keys to a file that only root can read.
func (r *Rotation) Store(ctx context.Context, h *host.Host, path string) error {
	text, _ := json.Marshal(r) // plain data always encodes
	return h.Write(ctx, path, 0o600, string(text))
}

// Load is the reverse of Store.
func Load(ctx context.Context, h *host.Host, path string) (*Rotation, error) {
	text, err := h.ReadFile(ctx, path)
	if err != nil {
		return nil, err
	}
	r := &Rotation{}
	if json.Unmarshal([]byte(text), r) != nil || r.Format != format {
		return nil, fmt.Errorf("%s on %s is missing, damaged or a newer installer's", path, h.Name)
	}
	return r, nil
}

// Accepted returns the public halves that a stage accepts, that of the key in use first.
func (r *Rotation) Accepted(name string, stage Stage) string {
	old, next := r.Old[name].Public, r.New[name].Public
	return map[Stage]string{Trust: old + next, Switch: next + old, Drop: next}[stage]
}

// Due returns the files of a host that are not yet as a stage has them, in the order to place them in.
func (r *Rotation) Due(ctx context.Context, h *host.Host, stage Stage) ([]File, error) {
	list := &fileList{host: h}
	if stage > Trust && isControlPlane(h) {
		list.want(ctx, layout.Retired, public, r.Retired.Text())
	}
	switch r.Kind {
	case pki.CAKey:
		r.authorityFiles(ctx, list, stage)
	case pki.ServiceAccountKey:
		r.accountFiles(ctx, list, stage)
	case pki.EncryptionKey:
		r.encryptionFile(ctx, list, stage)
	}
	return list.files, list.err
}

// RequireAlike refuses control planes whose old keys differ, since only one set would be trusted through the rotation.
func (r *Rotation) RequireAlike(ctx context.Context, model *host.Host, controlPlanes []*host.Host) error {
	for name := range r.Old {
		path := cmp.Or(map[string]string{account: accountPublic, encryption: policy.EncryptionPath}[name],
			layout.PKI+"/"+name+".crt")
		wanted, err := model.ReadFile(ctx, path)
		for _, h := range controlPlanes {
			found, unread := h.ReadFile(ctx, path)
			if err := cmp.Or(err, unread); err != nil {
				return err
			} else if !pki.SameCA(found, wanted) {
				return diag.Refuse("%s differs between %s and %s; put that right first", path, model.Name, h.Name)
			}
		}
	}
	return nil
}

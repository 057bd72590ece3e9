// Package egress keeps a host able to reach the outside: it trusts the private CAs and keeps its IPv6 router.
package egress

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
)

const authoritySet = "trusted-cas"

// Authorities keeps the inventory's CAs in the system's store, and takes out those that have left it.
func Authorities(h *host.Host, inv *inventory.Cluster) engine.Action {
	folder, rebuild := h.Facts.System().TrustFolder, h.Facts.System().RebuildTrust
	var wanted []resource.File
	for _, certificate := range inv.TrustedCAs {
		name := fmt.Sprintf("installer-%.8x.crt", sha256.Sum256([]byte(certificate)))
		wanted = append(wanted, resource.File{Path: path.Join(folder, name), Content: certificate})
	}
	files, previous := resource.NewFiles(h, authoritySet, wanted...), resource.NewPrevious(h, authoritySet)
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			changes, err := files.Check(ctx)
			if err != nil {
				return nil, err
			}
			pending, err := previous.Pending(ctx)
			if pending || len(engine.Visible(changes)) > 0 {
				changes = append(changes, engine.Change{Kind: "trust store", Name: folder, Summary: "rebuild"})
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			if err := previous.Save(ctx); err != nil {
				return err
			}
			if err := files.Apply(ctx, changes); err != nil {
				return err
			}
			if err := h.Do(ctx, rebuild); err != nil {
				return err
			}
			return previous.Forget(ctx)
		},
	}
}

// Package egress keeps a host able to reach what lies outside the cluster: it trusts the private CAs and keeps its IPv6 router.
package egress

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

const (
	authoritySet = "trusted-cas"

	// A host that lacks the package gets a store of ours alone, with which it can fetch the package. That then builds the whole one.
	rebuildDebian = `
if command -v update-ca-certificates >/dev/null; then
	update-ca-certificates --fresh
else
	mkdir -p /etc/ssl/certs
	find "$1" -name '*.crt' -exec cat {} + >/etc/ssl/certs/ca-certificates.crt
fi`
)

// Authorities keeps the inventory's CAs in the system's store, and takes out those that have left it.
func Authorities(h *host.Host, inv *inventory.Cluster) engine.Action {
	folder := "/usr/local/share/ca-certificates"
	rebuild := remote.Script("update-ca-certificates", rebuildDebian, folder)
	if h.Facts.Family == host.RHEL {
		folder, rebuild = "/etc/pki/ca-trust/source/anchors", remote.Command("update-ca-trust", "extract")
	}
	var wanted []resource.File
	for _, certificate := range inv.TrustedCAs {
		name := fmt.Sprintf("installer-%.8x.crt", sha256.Sum256([]byte(certificate)))
		wanted = append(wanted, resource.File{Path: path.Join(folder, name), Content: certificate})
	}
	files, owed := resource.NewFiles(h, authoritySet, wanted...), resource.NewPrevious(h, authoritySet)
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			changes, err := files.Check(ctx)
			if err != nil {
				return nil, err
			}
			pending, err := owed.Pending(ctx)
			if pending || len(engine.Visible(changes)) > 0 {
				changes = append(changes, engine.Change{Kind: "trust store", Name: folder, Summary: "rebuild"})
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			if err := owed.Save(ctx); err != nil {
				return err
			}
			if err := files.Apply(ctx, changes); err != nil {
				return err
			}
			if err := h.Do(ctx, rebuild); err != nil {
				return err
			}
			return owed.Forget(ctx)
		},
	}
}

package observe

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"installer/internal/backup"
	"installer/internal/backup/shelf"
	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/pki"
)

// ancestry is what has become of the backup's cluster since: the CAs that it has had, and the keys that it has retired.
type ancestry struct {
	lineage backup.Lineage
	retired pki.Retired
}

// witness is a host, a card or a folder that a restore has set aside.
type witness = ancestry

// traceAncestry asks all that may have seen a rotation. A worker has the new CA and no list, a wiped host has nothing,
// and after an interrupted restore the control planes have their lists only in what it has set aside.
func (r *Restore) traceAncestry(ctx context.Context) error {
	witnesses, err := r.setAsideWitnesses(ctx)
	if err != nil {
		return err
	}
	for _, h := range r.Hosts {
		witnesses = append(witnesses, witness{backup.LineageOf(h.Facts.Retired, h.Facts.State.CA), h.Facts.Retired})
	}
	stored := shelf.Find(ctx, r.Cluster)
	for _, b := range stored.Backups {
		witnesses = append(witnesses, witness{b.Lineage(), b.Retired})
	}
	for _, unread := range stored.Unread {
		if !slices.Contains(r.AbsentControlPlanes(), unread.Place) { // checkHosts refuses those
			engine.Warn(ctx, "%s; a later backup there may say that this one's keys were revoked", unread)
		}
	}
	identity := r.Backup.Identity()
	r.since = ancestry{identity.Lineage(), identity.Retired}
	for _, w := range witnesses {
		if w.lineage.Meets(identity.Lineage()) {
			r.since = ancestry{append(r.since.lineage, w.lineage...), append(r.since.retired, w.retired...)}
		}
	}
	return ctx.Err()
}

func (r *Restore) setAsideWitnesses(ctx context.Context) (witnesses []witness, err error) {
	aside, err := cluster.Gather(ctx, r.With(inventory.ControlPlane),
		func(ctx context.Context, h *host.Host) (map[string]string, error) {
			return h.ReadInFolders(ctx, layout.SetAside, layout.CA[1:], layout.Retired[1:])
		})
	for _, files := range aside {
		for file, text := range files {
			if folder, isCA := strings.CutSuffix(file, layout.CA); isCA {
				former := backup.Identity{CA: text, Retired: pki.ParseRetired(files[path.Join(folder, layout.Retired)])}
				witnesses = append(witnesses, witness{former.Lineage(), former.Retired})
			}
		}
	}
	return witnesses, err
}

// hasOurCA reports whether a host's CA is the backup's, or another that the backup's cluster has had.
func (r *Restore) hasOurCA(h *host.Host) bool {
	return backup.LineageOf(nil, h.Facts.State.CA).Meets(slices.Concat(r.since.lineage, r.Backup.Identity().Lineage()))
}

// findLosses looks for revoked keys in the backup, and for a cluster on the hosts that only has the backup's name.
func (r *Restore) findLosses(ctx context.Context) error {
	suspects := cluster.Filter(r.Nodes(), func(h *host.Host) bool { return h.Facts.State.CA != "" && !r.hasOurCA(h) })
	found, err := cluster.Gather(ctx, suspects, func(ctx context.Context, h *host.Host) (string, error) {
		return h.ReadFile(ctx, layout.CA)
	})
	// A file that a power cut has emptied is no sign of another cluster.
	others := cluster.Filter(suspects, func(h *host.Host) bool {
		return found[h.Name] != "" && !backup.Identity{CA: found[h.Name]}.Lineage().Meets(r.since.lineage)
	})
	if len(others) > 0 {
		r.Losses = append(r.Losses, fmt.Sprintf(
			"the cluster on %s is replaced by another of the same name: its CA is not the one in %s",
			strings.Join(cluster.Names(others), ", "), r.Backup.Path))
	}
	for _, kind := range r.Backup.Revives(r.since.retired) {
		r.Losses = append(r.Losses, fmt.Sprintf("%s revives %s; run `installer rotate %s` again afterwards",
			r.Backup.Path, revived[kind], kind))
	}
	return err
}

var revived = map[string]string{
	pki.CAKey:             "a revoked CA, so the kubeconfigs that it signed work again",
	pki.ServiceAccountKey: "a revoked service account key, so the tokens that it signed work again",
	pki.EncryptionKey:     "a revoked encryption key, which then opens the Secrets again",
}

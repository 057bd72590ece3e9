package observe

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/overlay"
)

// BackupSource is all of a backup but the snapshot, and what will give that.
type BackupSource struct {
	backup.Contents
	host     *host.Host
	snapshot func(context.Context, io.Writer) error
}

// ReadBackup reads all of a backup but the snapshot, from the cluster as it runs now or, if etcd has lost its quorum,
// from the member with the newest data.
func ReadBackup(ctx context.Context, c *cluster.Cluster) (*BackupSource, error) {
	s := &BackupSource{}
	members, err := c.SurveyEtcd(ctx, c.ControlPlanes())
	if c.Inventory.ExternalEtcd() == nil && !members.Quorum() && ctx.Err() == nil {
		err = s.fromSurvivor(ctx, c)
	} else if err == nil {
		err = s.fromMember(ctx, c, members)
	}
	if err != nil {
		return nil, err
	}
	manifests, err := cluster.Gather(ctx, c.ControlPlanes(), controlplane.Live)
	if err != nil {
		return nil, err
	}
	if s.Files, err = sharedFiles(ctx, s.host, manifests[s.host.Name][controlplane.APIServer]); err != nil {
		return nil, err
	}
	s.Cluster, s.Time = c.Inventory.Name, time.Now().UTC().Truncate(time.Second)
	s.Version = lowestVersion(manifests, s.Version)
	s.EtcdTag = cmp.Or(s.EtcdTag, manifests[s.host.Name][controlplane.Etcd].Tag())
	for i, source := range c.Inventory.Sources {
		if i == 0 {
			s.Inventory = source.Text.Reveal()
		} else {
			s.Overlays = append(s.Overlays, source.Text.Reveal())
		}
	}
	if missing := missingAuthorities(s.Contents); len(missing) > 0 && c.Inventory.ExternalEtcd() == nil {
		engine.Warn(ctx, "%s lacks %s, so `installer restore` will refuse this backup; "+
			"its etcd snapshot can be restored by hand", s.host.Name, strings.Join(missing, ", "))
	}
	return s, nil
}

// Snapshot returns what streams the etcd snapshot.
func (s *BackupSource) Snapshot(ctx context.Context) func(io.Writer) error {
	engine.Note(ctx, "taking an etcd snapshot on %s", s.host.Name)
	return func(w io.Writer) error { return s.snapshot(ctx, w) }
}

func (s *BackupSource) fromMember(ctx context.Context, c *cluster.Cluster, members etcd.Cluster) error {
	i := slices.IndexFunc(members.Members, func(m etcd.Surveyed) bool { return m.Healthy && m.Version != "" })
	if i < 0 && members.Quorum() {
		return fmt.Errorf("%w; take its snapshot with `etcdctl snapshot save`", etcd.ErrNoGateway)
	} else if i < 0 {
		return fmt.Errorf("no etcd member is fit to be backed up: %s", strings.Join(members.Problems(), "; "))
	}
	live, err := c.ReadLive(ctx)
	if err != nil {
		return err
	}
	member := members.Members[i]
	s.host, s.EtcdVersion = member.Host, member.Version
	s.Version, s.Nodes = live.Version, slices.Sorted(maps.Keys(live.Nodes))
	s.ClusterConfiguration, s.KubeletConfiguration = live.Cluster.Text(), overlay.Text(live.Kubelet)
	s.snapshot = func(ctx context.Context, w io.Writer) error {
		if external := c.Inventory.ExternalEtcd(); external != nil {
			return etcd.SnapshotExternal(ctx, member, *external, w)
		}
		return etcd.Snapshot(ctx, member.Host, w)
	}
	return nil
}

func (s *BackupSource) fromSurvivor(ctx context.Context, c *cluster.Cluster) error {
	survivors, err := findSurvivors(ctx, c)
	if err != nil {
		return err
	}
	best, found, err := Newest(ctx, survivors, func(ctx context.Context, one Survivor) (etcd.Salvaged, error) {
		return etcd.Salvage(ctx, one.Host, one.Data)
	})
	if err != nil {
		return fmt.Errorf("etcd has no quorum, and %w", err)
	}
	engine.Warn(ctx, "etcd has no quorum, so this backup has the data of %s, up to %s; other members may have had more",
		best.Name, found.Extent())
	s.host, s.Nodes, s.EtcdTag = best.Host, found.Nodes, best.Seed.Tag
	s.EtcdVersion, _, _ = strings.Cut(strings.TrimPrefix(s.EtcdTag, "v"), "-")
	s.ClusterConfiguration, s.KubeletConfiguration = found.Settings["ClusterConfiguration"], found.Settings["kubelet"]
	if s.ClusterConfiguration == "" { // ConfigMaps may be encrypted
		if s.ClusterConfiguration, err = best.ReadFile(ctx, ConfigCopy); err != nil {
			return err
		}
	}
	stored, _ := overlay.Parse(s.ClusterConfiguration) // the archive's own check refuses one that is missing
	s.Version, _, _ = catalog.ParseVersion(overlay.Get[string](stored, "kubernetesVersion"))
	s.snapshot = func(ctx context.Context, w io.Writer) error {
		for _, other := range survivors {
			if other.Host != best.Host {
				_ = etcd.DropSalvaged(ctx, other.Host) // the next one replaces it, and the backup matters more
			}
		}
		return etcd.SendSalvaged(ctx, best.Host, w)
	}
	return nil
}

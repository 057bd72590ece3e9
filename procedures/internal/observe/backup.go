package observe

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/policy"
	"installer/internal/preflight"
	"installer/internal/remote"
)

// TimeInName is the form of a time in the name of a backup or a folder.
const TimeInName = "20060102T150405Z"

// ForBackup leaves in ControlPlanes only those with the cluster's name and CA, and at least one.
// It refuses a file, if one is named, that a backup of this cluster must not replace.
func ForBackup(ctx context.Context, c *cluster.Cluster, file string) error {
	if c.Inventory.Lacks("backups.encrypt_to") {
		return diag.Refuse("a template in backups.encrypt_to has failed, and no backup is written in clear instead; " +
			"write the public keys there")
	}
	if err := preflight.KeepOwnControlPlanes(ctx, c); err != nil || file == "" {
		return err
	}
	h := c.ControlPlanes()[0]
	ca, err := h.ReadFile(ctx, layout.CA)
	if err != nil {
		return err
	}
	return backup.CheckTarget(file, backup.Identity{Name: c.Inventory.Name, CA: ca, Retired: h.Facts.Retired})
}

// BackupSource is all of a backup but the snapshot, and the etcd member that will give that.
type BackupSource struct {
	backup.Contents
	member   etcd.Surveyed
	external *inventory.ExternalEtcd
}

// ReadBackup reads all of a backup but the snapshot, from the cluster as it runs now.
func ReadBackup(ctx context.Context, c *cluster.Cluster) (*BackupSource, error) {
	member, err := healthyMember(ctx, c)
	if err != nil {
		return nil, err
	}
	h := member.Host
	live, err := c.ReadLive(ctx)
	if err != nil {
		return nil, err
	}
	manifests, err := cluster.Gather(ctx, c.ControlPlanes(), controlplane.Live)
	if err != nil {
		return nil, err
	}
	files, err := sharedFiles(ctx, h, manifests[h.Name][controlplane.APIServer])
	if err != nil {
		return nil, err
	}
	contents := backup.Contents{
		Info: backup.Info{
			Cluster: c.Inventory.Name, Time: time.Now().UTC().Truncate(time.Second),
			Version: lowestVersion(manifests, live.Version), Nodes: slices.Sorted(maps.Keys(live.Nodes)),
			EtcdVersion: member.Version, EtcdTag: manifests[h.Name][controlplane.Etcd].Tag(),
		},
		ClusterConfiguration: live.Cluster.Text(), KubeletConfiguration: overlay.Text(live.Kubelet),
		Files: files,
	}
	for i, source := range c.Inventory.Sources {
		if i == 0 {
			contents.Inventory = source.Text.Reveal()
		} else {
			contents.Overlays = append(contents.Overlays, source.Text.Reveal())
		}
	}
	return &BackupSource{contents, member, c.Inventory.ExternalEtcd()}, nil
}

// Snapshot returns what streams the etcd snapshot.
func (s *BackupSource) Snapshot(ctx context.Context) func(io.Writer) error {
	if s.external != nil {
		engine.Note(ctx, "taking an etcd snapshot from %s", s.member)
		return func(w io.Writer) error { return etcd.SnapshotExternal(ctx, s.member, *s.external, w) }
	}
	h := s.member.Host
	if missing := missingAuthorities(s.Contents); len(missing) > 0 {
		engine.Warn(ctx, "%s lacks %s, so `installer restore` will refuse this backup; "+
			"its etcd snapshot can be restored by hand", h.Name, strings.Join(missing, ", "))
	}
	engine.Note(ctx, "taking an etcd snapshot on %s", h.Name)
	return func(w io.Writer) error { return etcd.Snapshot(ctx, h, w) }
}

func healthyMember(ctx context.Context, c *cluster.Cluster) (etcd.Surveyed, error) {
	members, err := c.SurveyEtcd(ctx, c.ControlPlanes())
	if err != nil {
		return etcd.Surveyed{}, err
	}
	for _, member := range members.Members {
		if member.Healthy && member.Version != "" {
			return member, nil
		}
	}
	if members.Quorum() {
		return etcd.Surveyed{}, fmt.Errorf("%w; take its snapshot with `etcdctl snapshot save`", etcd.ErrNoGateway)
	}
	return etcd.Surveyed{}, fmt.Errorf("no etcd member is fit to be backed up: %s", strings.Join(members.Problems(), "; "))
}

// lowestVersion goes by the API servers' images, and by the stored version if no tag is a version.
func lowestVersion(manifests map[string]map[string]controlplane.Manifest, stored catalog.Version) catalog.Version {
	var versions []catalog.Version
	for _, ofHost := range manifests {
		if version, bare, err := catalog.ParseVersion(ofHost[controlplane.APIServer].Tag()); err == nil && !bare {
			versions = append(versions, version)
		}
	}
	if len(versions) == 0 {
		return stored
	}
	return slices.MinFunc(versions, catalog.Version.Compare)
}

// sharedFiles reads what every control plane has alike: the PKI without the node's own certificates, and
// the files that the API server's flags name, since on a rebuilt host it would not start without them.
func sharedFiles(ctx context.Context, h *host.Host, apiServer controlplane.Manifest) ([]backup.File, error) {
	args := []string{"tar", "-C", "/", "--dereference", "--hard-dereference", "-cf", "-", "--", layout.PKI[1:]}
	for _, flag := range []string{
		"encryption-provider-config", "audit-policy-file", "audit-webhook-config-file", "admission-control-config-file",
		"authentication-config", "authentication-token-webhook-config-file", "authorization-config",
		"authorization-webhook-config-file", "oidc-ca-file", "token-auth-file",
	} {
		if file := apiServer.HostPath(apiServer.Flag(flag)); file != "" && !strings.HasPrefix(file, layout.PKI+"/") {
			args = append(args, file[1:])
		}
	}
	packed, err := h.Query(ctx, remote.Command(args...))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.Name, err)
	}
	var files []backup.File
	for entries := tar.NewReader(strings.NewReader(packed)); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files, requireKey(h, apiServer, files)
		} else if err != nil {
			return nil, fmt.Errorf("reading the keys of %s: %w", h.Name, err)
		}
		if file := "/" + header.Name; header.Typeflag == tar.TypeReg && !issuedPerNode(file) {
			content, err := io.ReadAll(entries)
			if err != nil {
				return nil, fmt.Errorf("reading %s on %s: %w", file, h.Name, err)
			}
			files = append(files, backup.File{Path: file, Mode: header.FileInfo().Mode().Perm(), Content: string(content)})
		}
	}
}

// requireKey fails a backup whose Secrets nobody could read. An API server runs on after its key's file is lost.
func requireKey(h *host.Host, apiServer controlplane.Manifest, files []backup.File) error {
	key := apiServer.HostPath(apiServer.Flag(policy.EncryptionFlag))
	if key != "" && (backup.Contents{Files: files}).File(key) == "" {
		return fmt.Errorf("%s lacks %s, which holds the key to the Secrets; "+
			"copy it from another control plane or an earlier backup", h.Name, key)
	}
	return nil
}

// issuedPerNode reports whether kubeadm makes the file anew for each control plane.
func issuedPerNode(file string) bool {
	name, extension := strings.TrimPrefix(file, layout.PKI+"/"), path.Ext(file)
	return (extension == ".crt" || extension == ".key") && slices.Contains([]string{
		"apiserver", "apiserver-kubelet-client", "apiserver-etcd-client", "front-proxy-client",
		"etcd/server", "etcd/peer", "etcd/healthcheck-client",
	}, strings.TrimSuffix(name, extension))
}

// missingAuthorities names what a backup lacks to issue certificates and tokens as its cluster did.
func missingAuthorities(contents backup.Contents) []string {
	var missing []string
	for _, name := range (kubeadmconfig.Cluster{}).Authorities() {
		if file := layout.PKI + "/" + name; contents.File(file) == "" {
			missing = append(missing, file)
		}
	}
	return missing
}

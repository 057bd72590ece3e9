package procedures

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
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
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/policy"
	"installer/internal/remote"
	"installer/internal/resource"
)

const pkiDir = "/etc/kubernetes/pki"

// Backup saves what a restore needs into a file on this machine. It changes nothing on the hosts.
func Backup(c *cluster.Cluster, file string) (*Procedure, error) {
	if err := backup.CheckTarget(file, c.Inventory.Name); err != nil {
		return nil, err
	}
	var graph engine.Graph
	graph.Add("backup", "", resource.Once(engine.Change{Kind: "backup", Name: file, Summary: "write"}, func(ctx context.Context) error {
		return saveBackup(ctx, c, file)
	}))
	return &Procedure{Graph: &graph}, nil
}

// saveBackup writes a verified backup of the cluster as it runs now.
func saveBackup(ctx context.Context, c *cluster.Cluster, file string) error {
	if len(c.Planes()) == 0 {
		return errors.Join(cluster.ErrNoCluster, c.RequireAll())
	}
	member, err := healthyMember(ctx, c)
	if err != nil {
		return err
	}
	h := member.Host
	live, err := c.ReadLive(ctx)
	if err != nil {
		return err
	}
	inventoryText, err := os.ReadFile(c.Path)
	if err != nil {
		return err
	}
	manifests, err := cluster.Gather(ctx, c.Planes(), controlplane.Live)
	if err != nil {
		return err
	}
	files, err := sharedFiles(ctx, h, manifests[h.Name][controlplane.APIServer])
	if err != nil {
		return err
	}
	contents := backup.Contents{
		Info: backup.Info{
			Cluster: c.Inventory.Name, Time: time.Now().UTC().Truncate(time.Second),
			Version: lowestVersion(manifests, live.Version), Nodes: slices.Sorted(maps.Keys(live.Nodes)),
		},
		ClusterConfiguration: live.Cluster.Text(), KubeletConfiguration: overlay.Text(live.Kubelet),
		Inventory: string(inventoryText), Files: files,
	}
	if external := c.Inventory.ExternalEtcd(); external != nil {
		engine.Note(ctx, "taking an etcd snapshot from %s", member)
		return backup.Write(file, contents, func(w io.Writer) error { return etcd.SnapshotExternal(ctx, member, *external, w) })
	}
	if missing := missingAuthorities(contents); len(missing) > 0 {
		engine.Warn(ctx, "%s lacks %s, so `installer restore` will refuse this backup; its etcd snapshot can be restored by hand", h.Name, strings.Join(missing, ", "))
	}
	engine.Note(ctx, "taking an etcd snapshot on %s", h.Name)
	return backup.Write(file, contents, func(w io.Writer) error { return etcd.Snapshot(ctx, h, w) })
}

func healthyMember(ctx context.Context, c *cluster.Cluster) (etcd.Surveyed, error) {
	members, err := c.SurveyEtcd(ctx, c.Planes())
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
	args := []string{"tar", "-C", "/", "--dereference", "--hard-dereference", "-cf", "-", "--", pkiDir[1:]}
	for _, flag := range []string{
		"encryption-provider-config", "audit-policy-file", "audit-webhook-config-file", "admission-control-config-file",
		"authentication-config", "authentication-token-webhook-config-file", "authorization-config",
		"authorization-webhook-config-file", "oidc-ca-file", "token-auth-file",
	} {
		if file := apiServer.HostPath(overlay.Get[string](apiServer.Flags(), flag)); file != "" && !strings.HasPrefix(file, pkiDir+"/") {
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
	key := apiServer.HostPath(overlay.Get[string](apiServer.Flags(), policy.EncryptionFlag))
	if key != "" && (backup.Contents{Files: files}).File(key) == "" {
		return fmt.Errorf("%s lacks %s, which holds the key to the Secrets; copy it from another control plane or an earlier backup", h.Name, key)
	}
	return nil
}

// issuedPerNode reports whether kubeadm makes the file anew for each control plane.
func issuedPerNode(file string) bool {
	name, extension := strings.TrimPrefix(file, pkiDir+"/"), path.Ext(file)
	return (extension == ".crt" || extension == ".key") && slices.Contains([]string{
		"apiserver", "apiserver-kubelet-client", "apiserver-etcd-client", "front-proxy-client", "etcd/server", "etcd/peer", "etcd/healthcheck-client",
	}, strings.TrimSuffix(name, extension))
}

// missingAuthorities names what a backup lacks to issue certificates and tokens as its cluster did.
func missingAuthorities(contents backup.Contents) []string {
	var missing []string
	for _, name := range (kubeadmconfig.Cluster{}).Authorities() {
		if file := pkiDir + "/" + name; contents.File(file) == "" {
			missing = append(missing, file)
		}
	}
	return missing
}

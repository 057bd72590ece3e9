package observe

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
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

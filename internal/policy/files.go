// Package policy renders what the inventory's audit, admission, encryption and account keys stand for. It does no I/O.
package policy

import (
	"cmp"
	_ "embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/overlay"
)

// The API server's flags that name a file.
const (
	AuditFlag      = "audit-policy-file"
	AuditLogFlag   = "audit-log-path"
	AdmissionFlag  = "admission-control-config-file"
	EncryptionFlag = "encryption-provider-config"
)

// Where our files lie. kubeadm mounts the folder of certificates by itself, and a reset empties it.
const (
	AuditPath      = layout.Kubernetes + "/audit-policy.yaml"
	AdmissionPath  = layout.PKI + "/admission.yaml"
	EncryptionPath = layout.PKI + "/installer-encryption.yaml"
)

// DefaultAudit is the audit policy of a cluster that names none. Its last rule takes every remaining change.
//
//go:embed audit.yaml
var DefaultAudit string

// AuditFlags returns the API server's default flags for auditing.
func AuditFlags() map[string]any {
	return map[string]any{
		AuditFlag: AuditPath, AuditLogFlag: "/var/log/kubernetes/audit/audit.log",
		"audit-log-maxage": "30", "audit-log-maxbackup": "10", "audit-log-maxsize": "100",
	}
}

// AuditVolume returns the extraVolumes entry that AuditFlag or AuditLogFlag needs, or nil if there is nothing to mount.
func AuditVolume(flag, value string) overlay.Document {
	switch folder := path.Dir(value); {
	case !path.IsAbs(value):
	case flag == AuditFlag:
		return overlay.Document{"name": "audit", "hostPath": value, "mountPath": value, "readOnly": true, "pathType": "File"}
	case folder != "/" && folder != "/dev":
		return overlay.Document{"name": "audit-log", "hostPath": folder, "mountPath": folder, "pathType": "DirectoryOrCreate"}
	}
	return nil
}

// File is a file on every control plane.
type File struct {
	Path, Content string
	Mode          fs.FileMode
	// Fallback says that the file is the user's own, and that Content is only for a host that lacks it.
	Fallback bool
}

// Files returns the audit policy and the admission configuration, at the places where a ClusterConfiguration, such as
// inv.Services.Kubeadm, has the API server look for them. The encryption key is not in the inventory.
func Files(inv *inventory.Cluster, config overlay.Document) []File {
	var files []File
	if file, rules := HostPath(config, AuditFlag), inv.Services.Audit.ClusterPolicy; file != "" && rules != nil {
		files = append(files, File{Path: file, Content: overlay.Text(rules), Mode: 0o600})
	} else if file != "" {
		files = append(files, File{Path: file, Content: DefaultAudit, Mode: 0o600, Fallback: true})
	}
	if security := inv.RBAC.PodSecurity; security.Enabled() {
		files = append(files, File{Path: AdmissionPath, Content: admission(security), Mode: 0o600})
	}
	return files
}

func admission(security inventory.PodSecurity) string {
	exemptions := overlay.Document{}
	for kind, names := range security.Exemptions {
		if len(names) > 0 {
			exemptions[kind] = slices.Compact(slices.Sorted(slices.Values(names))) // a duplicate stops the API server
		}
	}
	return overlay.Text(overlay.Document{
		"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration",
		"plugins": []any{overlay.Document{"name": "PodSecurity", "configuration": overlay.Document{
			"apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration",
			"defaults": security.Defaults, "exemptions": exemptions,
		}}},
	})
}

// Flag returns one of the API server's flags in a ClusterConfiguration. Of several values, the last counts.
func Flag(config overlay.Document, name string) string {
	if values := overlay.Get[[]any](config, "apiServer", "extraArgs", name); len(values) > 0 {
		return fmt.Sprint(values[len(values)-1])
	}
	return overlay.Get[string](config, "apiServer", "extraArgs", name)
}

// Volumes returns the API server's extraVolumes in a ClusterConfiguration.
func Volumes(config overlay.Document) []any {
	return overlay.Get[[]any](config, "apiServer", "extraVolumes")
}

// HostPath returns where the file that a flag names lies on the host, or nothing if no volume holds it.
func HostPath(config overlay.Document, flag string) string {
	keys := cmp.Or(overlay.Get[string](config, "certificatesDir"), layout.PKI)
	volumes := append([]any{overlay.Document{"hostPath": keys, "mountPath": keys}}, Volumes(config)...)
	return Locate(volumes, Flag(config, flag))
}

// Locate returns where a path in the API server's container lies on the host, or nothing if no volume holds it.
func Locate(volumes []any, inside string) string {
	var outside, deepest string
	certificates := overlay.Document{"hostPath": layout.PKI, "mountPath": layout.PKI}
	for _, item := range append([]any{certificates}, volumes...) {
		volume, _ := item.(overlay.Document)
		mount := path.Clean(overlay.Get[string](volume, "mountPath"))
		below, holds := strings.CutPrefix(path.Clean(inside)+"/", mount+"/")
		if holds && path.IsAbs(inside) && len(mount) > len(deepest) {
			outside, deepest = path.Join(overlay.Get[string](volume, "hostPath"), below), mount
		}
	}
	return outside
}

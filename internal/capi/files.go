package capi

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/policy"
)

const (
	contentLimit = 10240   // of a file's content in a KubeadmConfigSpec
	secretLimit  = 1 << 20 // of a Secret's data

	kubeadmConfigPath = "/run/kubeadm/kubeadm.yaml" // Cluster API's own, which only the first machine reads
	kubeProxyPath     = "/run/kubeadm/kube-proxy-configuration.yaml"
	sysctlPath        = "/etc/sysctl.d/zz-installer.conf"
	modulesPath       = "/etc/modules-load.d/installer.conf"
)

// file is a file on a machine.
type file struct {
	inventory.File
	// from names a Secret of the user's that has the content.
	from object
}

func ours(path, content string, mode fs.FileMode) file {
	return file{File: inventory.File{Path: path, Content: content, Owner: "root:root", Permissions: mode}}
}

func (e *exporter) usersFiles(p pool) []file {
	var files []file
	for _, f := range p.inventory.Files {
		if f.Source != "" {
			f.Content = e.read(f)
		}
		if f.Content != "" && f.Private() {
			e.noteSecretIn(f.Path)
		}
		files = append(files, file{File: f})
	}
	return files
}

func (e *exporter) noteSecretIn(path string) {
	e.note("the output holds a secret: the content of %s", path)
}

func (e *exporter) read(f inventory.File) string {
	content, known := e.sources[f.Source]
	if known {
		return content
	}
	content, err := readSource(f.Source)
	if err == nil && f.IsWindowsScript(content) {
		err = errors.New("it is a script with Windows line ends (CRLF), which Linux cannot run")
	}
	if err != nil {
		e.refuse("the source of %s: %w", f.Path, err)
	}
	e.sources[f.Source] = content
	return content
}

func readSource(path string) (string, error) {
	source, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer source.Close()
	content, err := io.ReadAll(io.LimitReader(source, secretLimit+1))
	if len(content) > secretLimit {
		return "", errors.New("it is larger than the 1 MiB that a machine's bootstrap data can have; put it in the image")
	}
	return string(content), err
}

// ourFiles returns the files that the inventory's settings need, and the commands that put them to use.
func (e *exporter) ourFiles(p pool) (files []file, commands []string) {
	if len(p.modules) > 0 {
		files = append(files, ours(modulesPath, strings.Join(p.modules, "\n")+"\n", 0o644))
		commands = append(commands, "modprobe --all -- "+strings.Join(p.modules, " "))
	}
	if len(p.sysctl) > 0 { // with protectKernelDefaults, the kubelet does not start without them
		var text strings.Builder
		for _, name := range slices.Sorted(maps.Keys(p.sysctl)) {
			fmt.Fprintf(&text, "%s = %s\n", name, p.sysctl[name])
		}
		files = append(files, ours(sysctlPath, text.String(), 0o644))
		commands = append(commands, "sysctl --load="+sysctlPath)
	}
	kubelet := kubeadmconfig.Kubelet(e.inventory)
	for _, patch := range p.inventory.KubeletPatches(p.node) {
		kubelet = overlay.Merge(kubelet, nil, patch.Patch)
	}
	files = append(files, ours(layout.KubeletPatch, overlay.Text(kubelet), 0o600))
	if !p.isControlPlane() {
		return files, commands
	}

	for _, patch := range e.kubeadmConfig().Patches(p.inventory, p.node) {
		files = append(files, ours(layout.Patches+"/"+patch.Name, patch.Content, 0o600))
	}
	files = append(files, e.policyFiles(p)...)
	files = append(files, ours(kubeProxyPath, "---\n"+overlay.Text(kubeadmconfig.KubeProxy(e.inventory)), 0o644))
	e.noteUnplaced(p, files)
	return files, append(commands, "cat "+kubeProxyPath+" >> "+kubeadmConfigPath)
}

func (e *exporter) policyFiles(p pool) []file {
	var files []file
	for _, f := range policy.Files(e.inventory, e.inventory.Services.Kubeadm) {
		samePath := func(own inventory.File) bool { return own.Path == f.Path }
		if f.Fallback && slices.ContainsFunc(p.inventory.Files, samePath) {
			continue
		} else if f.Fallback {
			e.note("%s gets the default audit policy; list yours under files", f.Path)
		}
		files = append(files, ours(f.Path, f.Content, f.Mode))
	}
	if e.inventory.Services.EncryptionAtRest {
		key, name := ours(policy.EncryptionPath, "", 0o600), e.Name+"-encryption"
		key.from = object{"name": name, "key": "config"}
		files = append(files, key)
		e.note("services.encryption_at_rest needs the Secret %s, with an EncryptionConfiguration under the key config; "+
			"the inventory holds no key", name)
	}
	return files
}

func (e *exporter) renderFiles(files []file) []any {
	var rendered []any
	seen := map[string]bool{kubeadmConfigPath: true}
	for _, f := range files {
		if seen[f.Path] {
			e.refuse("files has %s, which the export writes too; a path must be unique", f.Path)
		} else if strings.Contains(f.Path, ": ") || strings.Contains(f.Path, " #") || jinjaMark.MatchString(f.Path) {
			e.refuse("the path %q would break the cloud-init file, where Cluster API puts it unquoted", f.Path)
		}
		seen[f.Path] = true
		rendered = append(rendered, e.renderFile(f))
	}
	return rendered
}

func (e *exporter) renderFile(f file) object {
	fields := object{"path": f.Path, "owner": f.Owner, "permissions": fmt.Sprintf("%04o", uint32(f.Permissions))}
	content := f.Content
	oneLineEnd := content == "" || content == strings.TrimRight(content, "\n")+"\n"
	if !survivesCloudInit(content) || !oneLineEnd && (f.Source != "" || f.Private()) {
		fields["encoding"], content = "base64", base64.StdEncoding.EncodeToString([]byte(content))
	} else if !oneLineEnd {
		e.note("cloud-init will end %s with exactly one line end", f.Path)
	}
	if len(content) > contentLimit {
		key := fmt.Sprintf("%.8x", sha256.Sum256([]byte(content))) // so that new content rolls the machines
		e.large[key], f.from = content, object{"name": e.Name + "-files", "key": key}
	}
	if f.from != nil {
		fields["contentFrom"] = object{"secret": f.from}
	} else if content != "" {
		fields["content"] = content
	}
	return fields
}

// filesSecret holds the contents that are too long to stand in a template.
func (e *exporter) filesSecret() object {
	size := 0
	for _, content := range e.large {
		size += len(content)
	}
	if size > secretLimit {
		e.refuse("the files come to %d KiB, and a Secret holds 1024; put the large ones in the image", size>>10)
	}
	return object{"apiVersion": "v1", "kind": "Secret", "metadata": e.metadata(e.Name + "-files"), "stringData": e.large}
}

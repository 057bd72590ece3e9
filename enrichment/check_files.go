package enrichment

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/policy"
)

func (c checker) checkFiles() {
	for i, file := range c.cluster.Files {
		c.checkFile(file, c.root.Get("files").Item(i))
	}
	c.checkFileClashes()
}

func (c checker) checkFile(file inventory.File, n *doc.Node) {
	content, source := n.Get("content"), n.Get("source")
	switch {
	case content != nil && source != nil:
		c.refuseKey(source, "does not go with content; give one of them")
	case content == nil && source == nil && !c.invalid[n]:
		c.refuse(n, "needs either content or source; content: '' makes an empty file")
	case file.IsWindowsScript(file.Content):
		c.refuse(content, "is a script with Windows line ends (CRLF), which Linux cannot run")
	case !file.Private() && strings.Contains(file.Content, privateKeyMark):
		c.warn(content, "holds a private key that every user of the host could read; set permissions to 0600")
	case !file.Private() && content != nil && content.Secret:
		c.warn(content, "holds a secret that every user of the host could read; set permissions to 0600")
	}
	if file.Path != path.Clean(file.Path) {
		c.refuse(n.Get("path"), "write the path without . and ..")
	} else if instead := managedBy(file.Path); instead != "" {
		c.refuse(n.Get("path"), "the installer or kubeadm writes this file; %s", instead)
	}
	c.checkNodeNames(n, "nodes[]")
}

// managedBy returns what to do instead of placing a file that would be overwritten, or taken for part of a cluster.
func managedBy(file string) string {
	in := func(folder string, names ...string) bool {
		return path.Dir(file) == folder && slices.Contains(names, path.Base(file))
	}
	ourPatch, _ := path.Match(layout.Patches+"/*-installer*", file)
	switch {
	case file == "/etc/hosts":
		return "use services.etc_hosts"
	case file == "/etc/containerd/config.toml":
		return "use services.cri.containerdConfig"
	case in(layout.KubeletDir, "config.yaml", "kubeadm-flags.env"):
		return "use services.kubeadm_kubelet"
	case file == "/etc/systemd/system/kubelet.service":
		return "place a drop-in in kubelet.service.d"
	case in(layout.Manifests, "etcd.yaml", "kube-apiserver.yaml", "kube-controller-manager.yaml", "kube-scheduler.yaml"):
		return "use services.kubeadm"
	case in(layout.PKI, "ca.crt", "ca.key", "apiserver.crt", "apiserver.key"), ourPatch, file == policy.EncryptionPath,
		in(layout.Kubernetes, "admin.conf", "super-admin.conf", "kubelet.conf", "scheduler.conf", "controller-manager.conf"):
		return "choose another path"
	case strings.HasPrefix(file+"/", layout.State+"/"):
		return "choose another folder"
	}
	return ""
}

// checkFileClashes looks for two files that one node would get at one path, or one inside the other.
func (c checker) checkFileClashes() {
	policies := policy.Files(c.cluster, c.cluster.Services.Kubeadm)
	for _, node := range c.cluster.Nodes {
		paths := map[string]*doc.Node{}
		for i, file := range c.cluster.Files {
			n := c.root.Get("files").Item(i).Get("path")
			if n == nil || !file.Picks(node) {
				continue
			}
			isPolicy := func(ours policy.File) bool { return ours.Path == file.Path && !ours.Fallback }
			if first := paths[file.Path]; first != nil {
				c.refuse(n, "%s already gets this path from %s", node.Name, first.At.SeenFrom(n.At))
			} else if download, listed := c.cluster.Services.Thirdparties[file.Path]; listed && download.Picks(node) {
				c.refuse(n, "%s already gets this path from services.thirdparties", node.Name)
			} else if node.Is(inventory.ControlPlane) && slices.ContainsFunc(policies, isPolicy) {
				c.refuse(n, "the installer writes this file from services.audit.cluster_policy or rbac.pss; "+
					"use that key, or else name your file in the API server's flag")
			}
			paths[file.Path] = n
		}
		for file, n := range paths {
			for folder := path.Dir(file); len(folder) > 1; folder = path.Dir(folder) {
				if outer := paths[folder]; outer != nil {
					c.refuse(n, "%s is a file on %s, so it cannot be a folder here", folder, outer.At.SeenFrom(n.At))
				}
			}
		}
	}
}

func (c checker) checkThirdparties() {
	for destination, n := range c.service("thirdparties").Fields() {
		file := c.cluster.Services.Thirdparties[destination]
		if isLocalSource(file.Source) && !c.invalid[n] {
			c.checkLocalSource(destination, n.Get("source"))
		}
		source, _, _ := strings.Cut(file.Source, "?")
		if strings.HasSuffix(strings.ToLower(source), ".zip") || strings.HasSuffix(strings.ToLower(destination), ".zip") {
			c.refuse(n.Get("unpack"), "only tar archives can be unpacked, not zip")
		}
		if destination != layout.Kubeadm && destination != layout.Kubelet || !c.validNodes || c.invalid[n] {
			continue
		}
		lacksIt := func(node inventory.Node) bool { return node.InKubernetes() && !file.Picks(node) }
		if i := slices.IndexFunc(c.cluster.Nodes, lacksIt); i >= 0 {
			c.refuse(n, "every control plane and worker needs this file, and its groups and nodes leave out %s",
				c.cluster.Nodes[i].Name)
		}
	}
}

// checkLocalSource only warns of a missing file: the hosts or a bundle may have it.
func (c checker) checkLocalSource(destination string, n *doc.Node) {
	files := c.cluster.Services.Thirdparties
	file := files[destination]
	file.LocalName = file.Source
	if name, err := filepath.Rel(c.folderOf(n), file.Source); err == nil && filepath.IsLocal(name) {
		file.LocalName = filepath.ToSlash(name)
	}
	files[destination] = file

	info, err := os.Stat(strings.ReplaceAll(file.Source, "${arch}", "amd64"))
	if err != nil {
		info, err = os.Stat(strings.ReplaceAll(file.Source, "${arch}", "arm64"))
	}
	switch {
	case err == nil && !info.Mode().IsRegular():
		c.refuse(n, "is not a regular file; to send a folder, make a tar archive of it and set unpack")
	case err == nil:
	case strings.HasSuffix(file.Source, "/resources/scripts/etcdctl.sh"):
		c.warn(n, "is KubeMarine's own script, which the installer does not have; %s is left as it is on each host",
			destination)
		delete(files, destination)
	default:
		c.warn(n, "cannot be read on this machine (%v), so a command that must send it will refuse; "+
			"a URL starts with http:// or https://", errors.Unwrap(err))
	}
}

func (c checker) checkHooks() {
	c.checkCommandTimeout(c.root.Get("hooks", "timeout"), c.cluster.Hooks.Timeout)
	for _, command := range c.root.Select("hooks.*[]") {
		c.checkCommand(command)
	}
}

func (c checker) checkCommand(command *doc.Node) {
	if text := command.String(); strings.Contains(text, "\r\n") || strings.HasSuffix(text, "\r") {
		c.refuse(command, "has Windows line ends (CRLF), which the shell would take for part of the command")
	} else if strings.Contains(text, "\x00") {
		c.refuse(command, "a command cannot hold a NUL character")
	}
}

func (c checker) checkCommandTimeout(n *doc.Node, timeout time.Duration) {
	if timeout <= 0 {
		c.refuseUnlessRescue(n, "a command needs more time than none; for a long one, give a limit such as 24h")
	}
}

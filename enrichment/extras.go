package enrichment

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/policy"
	"installer/internal/remote"
)

func extraStages() []stage {
	return []stage{{"files", []string{"fixed defaults"}, []string{"files"}, (*enricher).fillFiles}}
}

func (e *enricher) fillFiles() {
	for _, file := range e.items(e.root.Get("files")) {
		e.resolveLocalPath(file.Get("source"))
		if mode := file.Get("permissions"); strings.HasPrefix(e.text(mode), "0o") {
			mode.Text = "0" + mode.Text[2:]
		}
	}
}

// resolveLocalPath makes a path on this machine absolute.
func (e *enricher) resolveLocalPath(n *doc.Node) {
	switch path := e.text(n); {
	case path == "" || filepath.IsAbs(path):
	case !strings.HasPrefix(path, "~"):
		n.Text = filepath.Join(e.folder, path)
	case strings.HasPrefix(path, "~/") && e.home != "":
		n.Text = filepath.Join(e.home, path[2:])
	default:
		e.refuse(n, "cannot expand %q: only ~/ is understood, and it needs HOME to be set; write the full path", path)
	}
}

const privateKeyMark = "PRIVATE KEY-----"

// markPrivateFiles hides the content that a host's other users may not read.
func (e *enricher) markPrivateFiles() {
	for _, n := range e.root.Get("files").List() {
		var file inventory.File
		n.Decode(&file)
		if content := n.Get("content"); file.Content != "" && (file.Private() || strings.Contains(file.Content, privateKeyMark)) {
			// To mask a text as short as "1" wherever it occurs would garble all output.
			content.Secret, e.ingredients[content] = true, len(strings.TrimSpace(file.Content)) < 8
		}
	}
}

func (c checker) checkCommandTimeout(n *doc.Node, timeout time.Duration) {
	if timeout <= 0 {
		c.refuseUnlessRescue(n, "a command needs more time than none; for a long one, give a limit such as 24h")
	}
}

func (c checker) checkExtras() {
	for i, file := range c.cluster.Files {
		c.checkFile(file, c.root.Get("files").Item(i))
	}
	c.checkFileClashes()
	c.checkCommandTimeout(c.root.Get("hooks", "timeout"), c.cluster.Hooks.Timeout)
	for _, list := range c.root.Get("hooks").Fields() {
		for _, command := range list.List() {
			if strings.Contains(command.Text, "\r\n") || strings.HasSuffix(command.Text, "\r") {
				c.refuse(command, "has Windows line ends (CRLF), which the shell would take for part of the command")
			} else if strings.Contains(command.Text, "\x00") {
				c.refuse(command, "a command cannot hold a NUL character")
			}
		}
	}
	c.checkExternalEtcd()
}

func (c checker) checkFile(file inventory.File, n *doc.Node) {
	content, source := n.Get("content"), n.Get("source")
	switch {
	case content != nil && source != nil:
		c.refuseKey(source, "does not go with content; give one of them")
	case content == nil && source == nil && !c.flawed[n]:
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
	for _, name := range n.Get("nodes").List() {
		c.node(name)
	}
}

// managedBy returns what to do instead of placing a file that would be overwritten, or taken for part of a cluster.
func managedBy(file string) string {
	for _, rule := range []struct{ patterns, instead string }{
		{"/etc/hosts", "use services.etc_hosts"},
		{"/etc/containerd/config.toml", "use services.cri.containerdConfig"},
		{"/var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env", "use services.kubeadm_kubelet"},
		{"/etc/systemd/system/kubelet.service", "place a drop-in in kubelet.service.d"},
		{"/etc/kubernetes/manifests/etcd.yaml /etc/kubernetes/manifests/kube-apiserver.yaml " +
			"/etc/kubernetes/manifests/kube-controller-manager.yaml /etc/kubernetes/manifests/kube-scheduler.yaml", "use services.kubeadm"},
		{"/etc/kubernetes/admin.conf /etc/kubernetes/super-admin.conf /etc/kubernetes/kubelet.conf /etc/kubernetes/scheduler.conf " +
			"/etc/kubernetes/controller-manager.conf /etc/kubernetes/pki/ca.crt /etc/kubernetes/pki/ca.key /etc/kubernetes/pki/apiserver.crt " +
			"/etc/kubernetes/pki/apiserver.key /etc/kubernetes/patches/*-installer* " + policy.EncryptionPath, "choose another path"},
	} {
		if slices.ContainsFunc(strings.Fields(rule.patterns), func(pattern string) bool { matches, _ := path.Match(pattern, file); return matches }) {
			return rule.instead
		}
	}
	if strings.HasPrefix(file+"/", remote.StateDir+"/") {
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
			if first := paths[file.Path]; first != nil {
				c.refuse(n, "%s already gets this path from line %d", node.Name, first.At.Line)
			} else if download, listed := c.cluster.Services.Thirdparties[file.Path]; listed && download.Picks(node) {
				c.refuse(n, "%s already gets this path from services.thirdparties", node.Name)
			} else if node.Is(inventory.ControlPlane) && slices.ContainsFunc(policies, func(ours policy.File) bool { return ours.Path == file.Path && !ours.Fallback }) {
				c.refuse(n, "the installer writes this file from services.audit.cluster_policy or rbac.pss; use that key, or else name your file in the API server's flag")
			}
			paths[file.Path] = n
		}
		for file, n := range paths {
			for folder := path.Dir(file); len(folder) > 1; folder = path.Dir(folder) {
				if outer := paths[folder]; outer != nil {
					c.refuse(n, "%s is a file on line %d, so it cannot be a folder here", folder, outer.At.Line)
				}
			}
		}
	}
}

// checkExternalEtcd has kubeadm's own rules, which it would apply only on the hosts.
func (c checker) checkExternalEtcd() {
	external, n := c.cluster.ExternalEtcd(), c.service("kubeadm", "etcd", "external")
	if external == nil {
		return
	}
	c.refuseKey(c.service("kubeadm", "etcd", "local"), "does not go with external; give one of them")
	if patches := c.service("kubeadm_patches", "etcd"); len(patches.List()) > 0 {
		c.refuseKey(patches, "the installer does not configure an external etcd; remove this")
	}
	switch {
	case (external.CertFile == "") != (external.KeyFile == ""):
		c.refuse(n, "certFile and keyFile go together")
	case external.CertFile != "" && external.CAFile == "":
		c.refuse(n, "certFile needs caFile too")
	}
	for _, endpoint := range n.Get("endpoints").List() {
		if strings.HasPrefix(endpoint.Text, "http://") && len(external.Paths()) > 0 {
			c.refuse(endpoint, "must start with https://, since certificates are given")
		}
	}
	// The manifests are how a control plane tells that it has no etcd of its own.
	if len(external.Endpoints) == 1 && slices.Contains([]string{"https://127.0.0.1:2379", "https://[::1]:2379"}, external.Endpoints[0]) {
		c.refuse(n.Get("endpoints").Item(0), "is where kubeadm's own etcd would be; name yours by the hosts' addresses")
	}
	for i, file := range c.cluster.Files {
		if !slices.Contains(external.Paths(), file.Path) {
			continue
		}
		for _, node := range c.cluster.Nodes {
			if node.Is(inventory.ControlPlane) && !slices.Contains(c.cluster.PathsOf(node), file.Path) {
				c.warn(c.root.Get("files").Item(i).Get("path"), "the API server on %s needs this file for etcd and does not get it, so it must be there already", node.Name)
				break
			}
		}
	}
}

package enrichment

import (
	"fmt"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/doc"
	"installer/internal/inventory"
)

func kubernetesBinaries() []string { return []string{"kubeadm", "kubelet", "kubectl"} }

func (e *enricher) fillThirdparties() {
	files := e.service("thirdparties")
	for _, file := range files.Fields() {
		foldSingular(file, "group", "groups")
		foldSingular(file, "node", "nodes")
	}
	fill := func(destination string, fields map[string]any, groups []string) {
		fields["mode"], fields["owner"] = "0755", "root"
		files.Fill(destination, map[string]any{"source": fields["source"]}, fmt.Sprintf("version rule: the file for Kubernetes %s", e.version))
		files.Fill(destination, fields, "default")
		fillGroups(files.Get(destination), groups, "default")
	}

	site, server := e.root.Get("downloads", "kubernetes"), e.mirror().files
	if e.text(site) != "" {
		site.Text = strings.TrimRight(site.Text, "/")
	}
	for _, name := range kubernetesBinaries() {
		base, groups := site.String(), kubernetesRoles()
		if server != "" && !site.Typed() {
			base = server + "/kubernetes/" + name
		}
		if name == "kubectl" {
			groups = []string{string(inventory.ControlPlane)}
		}
		fill("/usr/bin/"+name, map[string]any{"source": fmt.Sprintf("%s/%s/bin/linux/${arch}/%s", base, e.version, name)}, groups)
	}
	base, crictl := "https://github.com/kubernetes-sigs/cri-tools/releases/download", catalog.Of(e.version.Minor).Crictl
	if server != "" {
		base = server + "/kubernetes-sigs/cri-tools"
	}
	fill("/usr/bin/crictl.tar.gz", map[string]any{"source": fmt.Sprintf("%s/%s/crictl-%[2]s-linux-${arch}.tar.gz", base, crictl), "unpack": "/usr/bin"}, kubernetesRoles())

	for _, file := range files.Fields() {
		fillGroups(file, kubernetesRoles(), "default")
		file.Fill("mode", "0700", "default")
		mode := file.Get("mode")
		if digits := strings.TrimPrefix(e.text(mode), "0o"); len(digits) == 3 && strings.Trim(digits, "01234567") == "" {
			mode.Text = "0" + digits
		}
		for _, sum := range []*doc.Node{file.Get("sha256"), file.Get("sha1")} {
			if e.text(sum) != "" {
				sum.Text = strings.ToLower(sum.Text)
			}
		}
	}
}

// foldSingular moves a key such as group into the list that its plural holds.
func foldSingular(entry *doc.Node, singular, plural string) {
	item := entry.Get(singular)
	if item == nil {
		return
	}
	entry.Fill(plural, []string{}, "computed from "+singular)
	if list := entry.Get(plural); list.Is(doc.List) {
		if !slices.Contains(list.Strings(), item.Text) {
			list.Append(item)
		}
		entry.Delete(singular)
	}
}

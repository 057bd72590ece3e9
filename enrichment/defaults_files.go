package enrichment

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/layout"
)

func (e *enricher) fillFiles() {
	for _, file := range e.items(e.root.Get("files")) {
		e.resolveLocalPath(file.Get("source"))
		if mode := file.Get("permissions"); strings.HasPrefix(e.text(mode), "0o") {
			mode.Text = "0" + mode.Text[2:]
		}
	}
}

func (e *enricher) fillThirdparties() {
	files := e.service("thirdparties")
	for _, file := range files.Fields() {
		foldSingular(file, "group", "groups")
		foldSingular(file, "node", "nodes")
	}
	fill := func(destination, source string, groups []string) {
		reason := fmt.Sprintf("version rule: the file for Kubernetes %s", e.version)
		files.Fill(destination, map[string]any{"source": source}, reason)
		fields := map[string]any{"mode": "0755", "owner": "root"}
		if destination == layout.CrictlArchive {
			fields["unpack"] = path.Dir(destination)
		}
		files.Fill(destination, fields, "default")
		fillGroups(files.Get(destination), groups, "default")
	}

	site, server := e.root.Get("downloads", "kubernetes"), e.mirror().files
	if e.text(site) != "" {
		site.Text = strings.TrimRight(site.Text, "/")
	}
	for _, program := range layout.Programs() {
		name, base, groups := path.Base(program), site.String(), kubernetesRoles()
		if server != "" && !site.Typed() {
			base = server + "/kubernetes/" + name
		}
		if program == layout.Kubectl {
			groups = []string{string(inventory.ControlPlane)}
		}
		fill(program, fmt.Sprintf("%s/%s/bin/linux/${arch}/%s", base, e.version, name), groups)
	}
	base, crictl := "https://github.com/kubernetes-sigs/cri-tools/releases/download", catalog.Of(e.version.Minor).Crictl
	if server != "" {
		base = server + "/kubernetes-sigs/cri-tools"
	}
	fill(layout.CrictlArchive, fmt.Sprintf("%s/%s/crictl-%[2]s-linux-${arch}.tar.gz", base, crictl), kubernetesRoles())

	for _, file := range files.Fields() {
		fillGroups(file, kubernetesRoles(), "default")
		if source := file.Get("source"); source.Typed() && isLocalSource(e.text(source)) {
			e.resolveLocalPath(source)
		}
		file.Fill("mode", "0700", "default")
		mode := file.Get("mode")
		if digits := strings.TrimPrefix(e.text(mode), "0o"); len(digits) == 3 && strings.Trim(digits, "01234567") == "" {
			mode.Text = "0" + digits
		}
		for _, sum := range file.Select("sha256|sha1") {
			if e.text(sum) != "" {
				sum.Text = strings.ToLower(sum.Text)
			}
		}
	}
}

// isLocalSource is false for anything with a scheme, and so leaves a mistyped URL for the schema to refuse.
func isLocalSource(source string) bool {
	first, _, _ := strings.Cut(source, "/")
	return source != "" && !strings.Contains(first, ":")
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

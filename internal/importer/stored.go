package importer

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"installer/enrichment"
	"installer/internal/cluster"
	"installer/internal/component/settings"
	"installer/internal/doc"
	"installer/internal/history"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/secret"
)

// fromStored starts from a control plane's copy of the inventory. Nothing less is safe on a cluster of ours, where
// a section that leaves the file is undone.
func (s source) fromStored(ctx context.Context, text string) (*Result, error) {
	root, problems := doc.Parse([]byte(text))
	if problems.Err() != nil || !root.Get("nodes").Is(doc.List) {
		return nil, fmt.Errorf("%s on %s is damaged; name another control plane", layout.Inventory, s.first.Name)
	}
	root.Walk((*doc.Node).WriteMarker)
	d := newDraft(root, "The inventory that the installer last ran with on this cluster, as its control planes keep it.")
	put(root, s.live.Version.String(), "services", "kubeadm", "kubernetesVersion")
	s.replaceLogins(root)
	d.askForSecrets()
	d.noteLocalFiles()
	if nodes := s.live.Note(settings.PartialNote); nodes != "" {
		d.doubt("The last apply was limited to %s, and may have used a newer file than this one", nodes)
	}
	if addedFromAnotherFile(s.runs) {
		d.doubt("An install has added to the cluster from another file than this one")
	}
	loaded, unset, err := d.load()
	if len(unset) > 0 {
		d.toDo.add("Set these environment variables, or write their values in: %s", strings.Join(unset, ", "))
	}
	if err != nil { // it did load where its files and variables were
		for _, problem := range describeProblems(problemsOf(err), err) {
			d.toDo.add("Mend %s", problem)
		}
		d.doubt("The file does not load here, so it was not compared with the cluster's nodes")
		return d.result(nil)
	}
	if err := s.compareHosts(ctx, d, loaded.Cluster, text); err != nil {
		return nil, err
	}
	if loaded, _, err = d.load(); err != nil {
		d.toDo.add("Mend %s", strings.Join(describeProblems(problemsOf(err), err), "; "))
		return d.result(nil)
	}
	return d.result(warningsOf(loaded))
}

// addedFromAnotherFile reports whether a later install had another inventory than the run that left the copy: the
// last apply, or else the first install.
func addedFromAnotherFile(runs []history.Run) (added bool) {
	copied := ""
	for _, run := range runs {
		if run.Command == "apply" || run.Command == "install" && copied == "" {
			copied, added = run.Inventory, false
		} else if run.Command == "install" && run.Inventory != copied {
			added = true
		}
	}
	return added
}

// replaceLogins gives the file this operator's login in place of the last one's.
func (s source) replaceLogins(root *doc.Node) {
	given := loginKeys(s.logins.given, "")
	delete(given, "connection_port") // each node's is the cluster's, not the operator's
	maps.Copy(given, s.logins.passwordKeys())
	for _, login := range root.Select("node_defaults", "nodes[]", "gateway_nodes[]") {
		if login.Get("password").String() == secret.Mask && (given["keyfile"] != nil || given["password"] != nil) {
			login.Delete("password")
		}
		for _, key := range []string{"keyfile", "known_hosts"} {
			if path := login.Get(key).String(); filepath.IsAbs(path) && !exists(path) {
				login.Delete(key)
			}
		}
	}
	putAll(root, given, "node_defaults")
	s.replaceGateways(root)
}

// replaceGateways leads every node through this operator's gateway. If the file has that one, only its login changes.
func (s source) replaceGateways(root *doc.Node) {
	given := s.logins.gateways
	if given == nil {
		return
	}
	for _, item := range root.Get("gateway_nodes").List() {
		if item.Get("address").String() == given[0].Address {
			putAll(item, loginKeys(given[0].Login, ""))
			return
		}
	}
	for _, node := range root.Select("nodes[]") {
		node.Delete("gateway")
	}
	root.Delete("gateway_nodes")
	s.logins.putGateways(root)
	put(root, bastion, "node_defaults", "gateway")
}

func exists(pattern string) bool {
	_, err := os.Stat(pattern)
	matches, _ := filepath.Glob(pattern)
	return err == nil || len(matches) > 0
}

// noteLocalFiles names what the file refers to and this machine lacks. The reference stays, so a plan fails
// rather than remove what came from it.
func (d *draft) noteLocalFiles() {
	for _, n := range enrichment.LocalFiles(d.root) {
		if !exists(n.Text) {
			d.toDo.add("Bring %s to this machine, or correct %s: the cluster has no copy of local files", n.Text, n.Path())
		}
	}
}

// compareHosts brings the list of nodes up to date, and doubts a copy that another control plane contradicts.
func (s source) compareHosts(ctx context.Context, d *draft, inv *inventory.Cluster, text string) error {
	var asked []inventory.Node
	for _, node := range inv.Nodes {
		if node.Is(inventory.ControlPlane) && s.live.Nodes[node.Name] != nil || !node.InKubernetes() {
			node.Password, node.SudoPassword = s.logins.given.Password, s.logins.given.SudoPassword
			asked = append(asked, node)
		}
	}
	gateways := slices.Clone(inv.Gateways)
	for i := range gateways {
		if gateways[i].Password == standIn {
			gateways[i].Password = ""
		}
	}
	c, err := open(ctx, tolerant(s.dial(gateways)), asked)
	if err != nil {
		return err
	}
	read := func(ctx context.Context, h *host.Host) (string, error) { return h.ReadFile(ctx, layout.Inventory) }
	copies, err := cluster.Gather(ctx, c.With(inventory.ControlPlane), read)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(copies)) {
		if copies[name] != "" && copies[name] != text {
			d.doubt("%s keeps another inventory than %s, so one of them has missed a run; import from both, and compare",
				name, s.first.Name)
		}
	}
	for _, absent := range c.Absent {
		d.toDo.on(absent.Name, "does not answer, and is listed as it was (%v)", absent.Err)
	}
	s.updateNodes(d, inv, c)
	return nil
}

// updateNodes takes out the nodes that have been removed, which an apply would otherwise join again.
func (s source) updateNodes(d *draft, inv *inventory.Cluster, c *cluster.Cluster) {
	listed, gone := map[string]bool{}, map[string]bool{}
	for _, node := range inv.Nodes {
		h := c.Host(node.Name)
		if listed[node.Name] = true; node.InKubernetes() && s.live.Nodes[node.Name] == nil ||
			!node.InKubernetes() && h != nil && h.Facts.State.Cluster != inv.Name {
			gone[node.Name] = true
			d.leftAlone.on(node.Name, "in the last inventory but not in the cluster, so not listed")
		}
	}
	switch items := slices.Clone(d.root.Get("nodes").List()); {
	case len(gone) == 0:
	case len(items) != len(inv.Nodes):
		d.doubt("Take the nodes that are not in the cluster out of this file, or an apply joins them again")
	default:
		for i, item := range items {
			if name := inv.Nodes[i].Name; gone[name] {
				remove(item)
			} else if item.Get("name") == nil { // a default name counts the nodes before it
				put(item, name, "name")
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.live.Nodes)) {
		if !listed[name] {
			d.leftAlone.on(name, "in the cluster but not in the last inventory, so not listed")
		}
	}
}

package enrichment

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
)

const workerLabel = "node-role.kubernetes.io/worker"

// shareNodeDefaults gives each node the keys that it lacks. The values are shared, so an error in one is reported once.
func (e *enricher) shareNodeDefaults() {
	settings := schemaRule("node_defaults").Keys()
	for _, node := range e.nodes() {
		balancerOnly := slices.Equal(node.Get("roles").Strings(), []string{string(inventory.Balancer)})
		for _, key := range settings {
			value := e.root.Get("node_defaults", key)
			useless := balancerOnly && (key == "pool" || slices.Contains(metadataKeys(), key))
			if value != nil && node.Is(doc.Map) && node.Get(key) == nil && !useless {
				node.Set(key, value)
			}
		}
	}
}

func (e *enricher) fillNodes() {
	counts := map[inventory.Role]int{}
	for _, node := range e.nodes() {
		for _, role := range []inventory.Role{inventory.ControlPlane, inventory.Worker, inventory.Balancer} {
			if node.Get("name") == nil && e.hasRole(node, role) {
				counts[role]++
				node.Fill("name", fmt.Sprintf("%s-%d", role, counts[role]), "default: the node's role and a number")
			}
		}
		for _, key := range []string{"address", "internal_address"} {
			if address := e.text(node.Get(key)); address != "" {
				node.Fill("connect_to", address, "default: the node's "+key)
			}
		}
		if e.hasRole(node, inventory.Worker) {
			if shared := node.Get("labels"); shared.Is(doc.Map) && shared.Parent != node {
				node.Set("labels", shared.Copy())
			}
			node.Fill("labels", map[string]any{workerLabel: "worker"}, "default on workers")
		}
	}
}

// resolveLocalPaths makes the paths of the operator's own files absolute.
func (e *enricher) resolveLocalPaths() {
	paths := e.root.Select("services.loadbalancer.haproxy|keepalived.config_file",
		"nodes|gateway_nodes[].keyfile|known_hosts")
	for _, authority := range e.items(e.root.Get("trusted_cas")) {
		if !isPEM(e.text(authority)) {
			paths = append(paths, authority)
		}
	}
	for _, n := range paths {
		e.resolveLocalPath(n)
	}
}

// fillEtcHosts adds the names that every node must resolve. A name that the user has placed is not placed again.
func (e *enricher) fillEtcHosts() {
	hosts := e.service("etc_hosts")
	placed, keys := map[string]bool{}, map[netip.Addr]string{}
	for key, names := range hosts.Fields() {
		if names.Is(doc.String) {
			for _, name := range strings.Fields(e.text(names)) {
				names.Append(&doc.Node{Kind: doc.String, Text: name, At: names.At})
			}
			delete(e.pending, names)
			names.Kind, names.Text = doc.List, ""
		}
		if address, err := netip.ParseAddr(key); err == nil {
			keys[address] = key
		}
		for _, name := range e.texts(names) {
			placed[name], e.setByUser[doc.JoinPath(names.Path(), name)] = true, true
		}
	}
	add := func(address netip.Addr, reason string, names ...string) {
		for _, name := range names {
			if _, err := netip.ParseAddr(name); err == nil || placed[name] || !address.IsValid() {
				continue
			}
			if keys[address] == "" {
				keys[address] = address.String()
			}
			hosts.Fill(keys[address], []string{}, reason)
			if list := hosts.Get(keys[address]); list.Is(doc.List) {
				list.Append(doc.New(name, reason))
			}
			placed[name] = true
		}
	}
	cluster := e.text(e.root.Get("cluster_name"))
	endpoint, reason := e.clusterAddress()
	add(endpoint, reason, cluster, "control-plain")
	for _, node := range e.nodes() {
		name := e.text(node.Get("name"))
		add(e.address(node.Get("internal_address")), "generated from the node's name", name+"."+cluster, name)
		add(e.address(node.Get("address")), "generated from the node's name", name+"-external."+cluster, name+"-external")
	}
}

// resolveLocalPath makes a path on this machine absolute.
func (e *enricher) resolveLocalPath(n *doc.Node) {
	if e.text(n) == "" {
		return
	}
	if path, err := e.localPath(n.Text, n); err != nil {
		e.refuse(n, "%v", err)
	} else {
		n.Text = path
	}
}

// localPath returns the absolute form of a path that a value names.
func (e *enricher) localPath(path string, n *doc.Node) (string, error) {
	switch {
	case filepath.IsAbs(path):
		return path, nil
	case !strings.HasPrefix(path, "~"):
		return filepath.Join(e.folderOf(n), path), nil
	case strings.HasPrefix(path, "~/") && e.home != "":
		return filepath.Join(e.home, path[2:]), nil
	}
	return "", fmt.Errorf("cannot expand %q: only ~/ is understood, and it needs HOME to be set; "+
		"write the full path", path)
}

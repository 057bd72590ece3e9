package importer

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/overlay"
)

// describe writes the file for a cluster that keeps no inventory: its shape, and then what was chosen.
func (s *survey) describe() (*Result, error) {
	if s.live.Applied() {
		s.about = "Imported from a running cluster, and incomplete."
		s.doubt("The installer has applied a file to this cluster, but %s keeps no copy of it. This one has no plugins, "+
			"files, hooks, accounts, policies or host settings. Import from another control plane, or run `installer apply` "+
			"with the original file if you have it, and import again", s.first.Name)
	}
	s.describeName()
	items := s.describeNodes()
	s.describeEndpoint()
	s.describeShape()
	shape, err := s.loadWhatFits()
	if err != nil {
		return nil, err
	}
	s.ours = shape.Cluster
	s.describeKubeadm()
	s.describeKubeProxy()
	s.describePools(items, s.describeKubelets(), s.describeRuntimes())
	s.describeCloudProvider()
	s.noteTheRest()
	s.withholdSecrets()
	putAll(s.root, s.logins.passwordKeys(), "node_defaults")
	s.order()
	loaded, err := s.loadWhatFits()
	if err != nil {
		return nil, err
	}
	return s.result(warningsOf(loaded))
}

// order puts the sections as a reader looks for them.
func (s *survey) order() {
	sections := s.root.Copy()
	s.root.Delete(s.root.Keys()...)
	for _, key := range slices.Concat([]string{
		"cluster_name", "node_defaults", "gateway_nodes", "nodes", "pools", "vrrp_ips", "control_plain",
	}, sections.Keys()) {
		if section := sections.Get(key); section != nil {
			s.root.Set(key, section)
		}
	}
}

// describeNodes lists the machines with their logins, and returns each one's item.
func (s *survey) describeNodes() map[*machine]*doc.Node {
	logins := make([]overlay.Document, len(s.machines))
	for i, m := range s.machines {
		logins[i] = loginKeys(m.Login, m.Gateway)
	}
	put(s.root, takeShared(logins), "node_defaults")
	s.logins.putGateways(s.root)
	dualStack := strings.Contains(s.live.Cluster.Get("networking", "serviceSubnet"), ",")
	list, items := &doc.Node{Kind: doc.List}, map[*machine]*doc.Node{}
	for i, m := range s.machines {
		item := literal(map[string]any{"name": m.Name})
		put(item, m.InternalAddress.String(), "internal_address")
		if second := secondaryAddress(m); second != "" && dualStack {
			put(item, second, "secondary_address")
		}
		if m.ConnectTo != m.InternalAddress.String() {
			put(item, m.ConnectTo, "connect_to")
		}
		var roles []any
		for _, role := range m.Roles {
			roles = append(roles, string(role))
		}
		if m.Is(inventory.ControlPlane) && takesPods(m.object) {
			roles = append(roles, string(inventory.Worker))
		}
		put(item, roles, "roles")
		putAll(item, logins[i])
		if m.silence != nil {
			s.comments[item] = "It did not answer, so nothing was read from it."
			s.toDo.on(m.Name, "did not answer, so its own settings are missing; import again once it does (%v)", m.silence)
		}
		list.Append(item)
		items[m] = item
	}
	put(s.root, list, "nodes")
	return items
}

// takeShared moves the keys that have one value in all the documents into a new one.
func takeShared(documents []overlay.Document) overlay.Document {
	shared := overlay.Document{}
	if len(documents) == 0 {
		return shared
	}
	for key, value := range documents[0] {
		differs := func(other overlay.Document) bool { return !reflect.DeepEqual(other[key], value) }
		if !slices.ContainsFunc(documents, differs) {
			shared[key] = value
		}
	}
	for _, document := range documents {
		maps.DeleteFunc(document, func(key string, _ any) bool { return shared[key] != nil })
	}
	return shared
}

// noteTheRest lists what runs on the hosts and has no place in the file.
func (s *survey) noteTheRest() {
	network := "of which no node has a file in /etc/cni/net.d"
	for _, m := range slices.Backward(s.nodes()) {
		for file := range strings.FieldsSeq(m.texts["networks"]) {
			if strings.Contains(file, ".conf") {
				network = "which /etc/cni/net.d/" + file + " configures"
				break
			}
		}
	}
	s.leftAlone.add("The pod network, %s, and every other add-on", network)
	for _, m := range s.nodes() {
		for file := range strings.FieldsSeq(m.texts["static-pods"]) {
			switch name, _, _ := strings.Cut(file, "."); {
			case name == "nginx-proxy" || name == "haproxy" && !m.Is(inventory.ControlPlane):
				s.leftAlone.on(m.Name, "the local API proxy, the static Pod %s. It does not learn of new control planes", file)
			case m.manifests[name] == "":
				s.leftAlone.on(m.Name, "the static Pod %s", file)
			}
		}
		if patches := strings.Fields(m.texts["patches"]); len(patches) > 0 {
			s.leftAlone.on(m.Name, "the patches in %s, which stay in force: %s", layout.Patches, strings.Join(patches, ", "))
		}
		if m.texts["proxy"] != "" {
			s.leftAlone.on(m.Name, "containerd's HTTP proxy. For new nodes to get one, add the section proxy")
		}
	}
	if s.live.Cluster.ExternalEtcd() {
		s.leftAlone.add("etcd, which is external: it gets no backup timer, and is never upgraded, configured or restored")
	}
	if s.root.Get("services", "kubeadm", "imageRepository") != nil {
		s.leftAlone.add("Where the programs came from, which no host records. " +
			"If the hosts need a mirror, set downloads before you upgrade or add a node")
	}
}

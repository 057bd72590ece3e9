package importer

import (
	"maps"
	"path"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/component/controlplane"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// describeKubelets writes what all kubelets share, and returns the rest for each node.
func (s *survey) describeKubelets() []overlay.Document {
	config := s.live.Cluster
	authority := overlay.Document{}
	overlay.Set(authority, path.Join(config.Get("certificatesDir"), "ca.crt"), "authentication", "x509", "clientCAFile")
	defaults := defaultsOf("kubelet", config.KubeletDefaults(), authority, s.ours.Services.Kubelet)
	stored := chosen(withoutKind(overlay.Copy(s.live.Kubelet)), defaults...)
	var own []overlay.Document
	for _, m := range s.nodes() {
		running, err := overlay.Parse(m.texts["kubelet"])
		if err != nil || len(running) == 0 {
			if running = overlay.Copy(s.live.Kubelet); m.silence == nil {
				s.toDo.on(m.Name, "its kubelet's configuration could not be read, so the cluster's stored one stands for it")
			}
		}
		delete(withoutKind(running), "providerID")
		fields := chosen(running, append(slices.Clip(defaults), derivedFields(m)...)...)
		for key := range stored { // a default must be named where the stored configuration would replace it
			if fields[key] == nil && key != "resolvConf" {
				maps.Copy(fields, chosen(overlay.Document{key: running[key]}, derivedFields(m)...))
			}
		}
		own = append(own, fields)
		s.noteKubeletFlags(m)
	}
	put(s.root, takeShared(own), "services", "kubeadm_kubelet")
	return own
}

// derivedFields are the values that follow from a host.
func derivedFields(m *machine) []overlay.Document {
	address := m.InternalAddress.String()
	return []overlay.Document{
		{"address": address, "resolvConf": kubeadmconfig.ResolvedConf}, {"resolvConf": "/etc/resolv.conf"},
	}
}

// usualFlags are those of every kubelet, or those that the file has another key for.
var usualFlags = []string{
	"bootstrap-kubeconfig", "kubeconfig", "config", "container-runtime-endpoint", "pod-infra-container-image",
	"node-ip", "hostname-override", "cloud-provider", "node-labels", "register-with-taints",
}

// noteKubeletFlags names the flags without their values, which may be anything.
func (s *survey) noteKubeletFlags(m *machine) {
	var own []string
	for name := range m.kubeletFlags {
		if !slices.Contains(usualFlags, name) {
			own = append(own, "--"+name)
		}
	}
	if slices.Sort(own); len(own) > 0 {
		s.leftAlone.on(m.Name, "the kubelet's flags %s. They win over the file, and new nodes do not get them",
			strings.Join(own, ", "))
	}
}

// describeCloudProvider sets the key only where every component already has the flag that it would give.
func (s *survey) describeCloudProvider() {
	const external = "external"
	nodes := slices.DeleteFunc(s.nodes(), func(m *machine) bool { return m.silence != nil })
	lacks := func(m *machine) bool { return m.kubeletFlags["cloud-provider"] != external }
	if !slices.ContainsFunc(nodes, func(m *machine) bool { return !lacks(m) }) {
		return
	}
	everywhere := !slices.ContainsFunc(nodes, lacks)
	for _, m := range s.with(inventory.ControlPlane) {
		for _, name := range controlplane.Names() {
			if catalog.TakesCloudProvider(s.live.Version.Minor, name) && m.manifests[name].Flag("cloud-provider") != external {
				everywhere = false
			}
		}
	}
	if everywhere {
		put(s.root, external, "cloud_provider")
	} else {
		s.leftAlone.add("--cloud-provider=external, which only some components have. `cloud_provider: external` gives it " +
			"to new nodes, and restarts the components that lack it")
	}
}

package plugins

import "installer/internal/inventory"

const (
	metalLBNamespace = "metallb-system"
	metalLBAPI       = "metallb.io/v1beta1"
	// metalLBPool names the pool and its advertisement. It is not "default", which a user's own pool is likely to be.
	metalLBPool    = "installer"
	memberlistPort = 7946

	excludedLabel = "node.kubernetes.io/exclude-from-external-load-balancers"
)

func (p *plugin) metalLB(settings inventory.MetalLB) []step {
	steps := []step{tailored(&settings.Builtin, func(m *manifest) {
		secure(m.find("Namespace", metalLBNamespace), privileged) // the speakers are on the host's network
		m.shape(m.find("Deployment", "controller"), settings.Controller)
		speaker := m.shape(m.find("DaemonSet", "speaker"), settings.Speaker)
		if len(settings.Addresses) > 0 { // the advertisement's selectors heed the label instead
			setFlags(speaker, "--ignore-exclude-lb")
		}
	}, &settings)}
	if len(settings.Addresses) == 0 {
		return steps
	}
	return append(steps, &manifestStep{
		tailor:  func(m *manifest) { addAddressPool(m, settings.Addresses) },
		webhook: &owned{Group: "apps", Kind: "Deployment", Namespace: metalLBNamespace, Name: "controller"},
	})
}

func addAddressPool(m *manifest, entries []string) {
	var addresses []string
	for _, entry := range entries { // as ranges, since MetalLB takes no lone address
		parsed, err := inventory.ParseAddressRange(entry)
		if err != nil {
			m.fail("%s: %w", entry, err)
		}
		addresses = append(addresses, parsed.String())
	}
	m.add(newObject(metalLBAPI, "IPAddressPool", metalLBNamespace, metalLBPool, fields{"spec": fields{"addresses": addresses}}))

	// kubeadm excludes every control plane, also one that is a worker. Either selector makes a node announce.
	label := func(key, operator string) fields { return fields{"key": key, "operator": operator} }
	selectors := []fields{
		{"matchExpressions": []fields{label(excludedLabel, "DoesNotExist")}},
		{"matchExpressions": []fields{label("node-role.kubernetes.io/control-plane", "Exists"), label("node-role.kubernetes.io/worker", "Exists")}},
	}
	m.add(newObject(metalLBAPI, "L2Advertisement", metalLBNamespace, metalLBPool, fields{"spec": fields{
		"ipAddressPools": []string{metalLBPool}, "nodeSelectors": selectors,
	}}))
}

package plugins

import (
	"installer/internal/inventory"
	"installer/internal/kube/object"
)

const (
	metalLBNamespace = "metallb-system"
	metalLBAPI       = "metallb.io/v1beta1"
	// metalLBPool names the pool and its advertisement. It is not "default", which a user's own pool is likely to be.
	metalLBPool    = "installer"
	memberlistPort = 7946

	roleLabel     = "node-role.kubernetes.io/"
	excludedLabel = "node.kubernetes.io/exclude-from-external-load-balancers"
)

func metalLBSteps(p *plugin) []step {
	settings := p.set.inv.Plugins.MetalLB
	steps := []step{customized(&settings.Builtin, func(m *manifest) {
		setPodSecurity(m.find("Namespace", metalLBNamespace), privileged) // the speakers are on the host's network
		m.override(m.find("Deployment", "controller"), settings.Controller)
		speaker := m.override(m.find("DaemonSet", "speaker"), settings.Speaker)
		if len(settings.Addresses) > 0 { // the advertisement's selectors heed the label instead
			setFlags(speaker, "--ignore-exclude-lb")
		}
	}, &settings)}
	if len(settings.Addresses) == 0 {
		return steps
	}
	return append(steps, &manifestStep{
		customize: func(m *manifest) { addAddressPool(m, settings.Addresses) },
		webhook:   &object.Ref{Group: "apps", Kind: "Deployment", Namespace: metalLBNamespace, Name: "controller"},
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
	m.addSpec(metalLBAPI, "IPAddressPool", metalLBNamespace, metalLBPool, fields{"addresses": addresses})

	// kubeadm excludes every control plane, also one that is a worker. Either selector makes a node announce.
	label := func(key, operator string) fields { return fields{"key": key, "operator": operator} }
	selectors := []fields{
		{"matchExpressions": []fields{label(excludedLabel, "DoesNotExist")}},
		{"matchExpressions": []fields{label(roleLabel+"control-plane", "Exists"), label(roleLabel+"worker", "Exists")}},
	}
	m.addSpec(metalLBAPI, "L2Advertisement", metalLBNamespace, metalLBPool, fields{
		"ipAddressPools": []string{metalLBPool}, "nodeSelectors": selectors,
	})
}

func metalLBPorts(p *plugin) []Port {
	if p.Version == "" { // it is a plugin of the user's with that name
		return nil
	}
	const purpose = "MetalLB's speakers"
	return []Port{{"tcp", memberlistPort, purpose, false}, {"udp", memberlistPort, purpose, false}}
}

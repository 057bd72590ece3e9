package catalog

import "slices"

// KubeletLocalMode is the kubeadm gate that points a control plane's kubelet at its own API server.
const KubeletLocalMode = "ControlPlaneKubeletLocalMode"

// Gate is one of kubeadm's feature gates at some minor.
type Gate struct {
	Name        string
	Description string
	// Enabled is kubeadm's own default.
	Enabled bool
	// Locked says that the feature is finished and is not meant to be switched off.
	Locked bool
}

// Gates returns the gates that kubeadm knows at a minor.
func Gates(minor Minor) []Gate {
	var gates []Gate
	for _, row := range data().Gates {
		if row.Known.holds(minor) {
			gates = append(gates, Gate{row.Name, row.Description, row.Enabled.holds(minor), row.Locked.holds(minor)})
		}
	}
	return gates
}

// DefaultGates returns the gates that the installer sets unless the user does.
func DefaultGates(minor Minor) map[string]bool {
	gates := map[string]bool{}
	for _, row := range data().Gates {
		if row.Ours.holds(minor) {
			gates[row.Name] = true
		}
	}
	return gates
}

// KnowsGate reports whether kubeadm accepts the gate at a minor.
func KnowsGate(minor Minor, name string) bool {
	return slices.ContainsFunc(Gates(minor), func(gate Gate) bool { return gate.Name == name })
}

// KubeletIsLocal reports whether kubeadm, given these gates, points a control plane's kubelet at its own API server.
func KubeletIsLocal(minor Minor, gates map[string]bool) bool {
	if data().KubeletAlwaysLocal.holds(minor) {
		return true
	}
	for _, gate := range Gates(minor) {
		if gate.Name == KubeletLocalMode {
			enabled, set := gates[gate.Name]
			return enabled || !set && gate.Enabled
		}
	}
	return false
}

// GateSpan returns the first and last of the known minors that accept the gate, or zeros.
func GateSpan(name string) (first, last Minor) {
	known := slices.DeleteFunc(Minors(), func(minor Minor) bool { return !KnowsGate(minor, name) })
	if len(known) == 0 {
		return 0, 0
	}
	return known[0], known[len(known)-1]
}

// GateSuccessor returns the field of the ClusterConfiguration, if any, and the value that keep a removed gate's effect.
func GateSuccessor(name string, on bool) (field, value string) {
	for _, row := range data().Gates {
		if row.Name == name && on {
			return row.Becomes.Field, row.Becomes.WhenOn
		} else if row.Name == name {
			return row.Becomes.Field, row.Becomes.WhenOff
		}
	}
	return "", ""
}

package kubeadmconfig

import (
	"fmt"
	"maps"
	"slices"

	"installer/internal/catalog"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

// PreparedFor returns the configuration that an upgrade to target's version needs, and the gates, flags and volumes
// that change. The version and all else stay as they are, whatever the inventory says: that is for apply.
func (c Cluster) PreparedFor(target *inventory.Cluster) (prepared Cluster, changes []string) {
	minor := target.Version.Minor
	prepared = c.Copy()
	live, wanted := c.Gates(), FromInventory(target).Gates()
	for _, name := range slices.Sorted(maps.Keys(live)) {
		if !catalog.KnowsGate(minor, name) {
			overlay.Set(prepared.Document, nil, "featureGates", name)
			changes = append(changes, "- kubeadm gate "+name)
			if field, value := catalog.GateSuccessor(name, live[name]); field != "" && c.Get(field) != value {
				prepared.Document[field] = value
				changes = append(changes, fmt.Sprintf("+ kubeadm %s=%s", field, value))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		value, stored := live[name]
		chosen := target.SetByUser["services.kubeadm.featureGates."+name]
		if !stored || chosen && value != wanted[name] {
			overlay.Set(prepared.Document, wanted[name], "featureGates", name)
			changes = append(changes, fmt.Sprintf("+ kubeadm gate %s=%t", name, wanted[name]))
		}
	}
	if len(prepared.Gates()) == 0 {
		delete(prepared.Document, "featureGates")
	}
	// The in-tree cloud flags do nothing once the provider is external, so they can go without asking.
	for _, component := range Components() {
		flags := prepared.Flags(component)
		for _, name := range []string{"cloud-config", "cloud-provider"} {
			value, set := flags[name]
			if _, gone := catalog.FlagRemoved(minor, component.Name, name, ""); set && gone {
				delete(flags, name)
				changes = append(changes, fmt.Sprintf("- %s --%s=%v", component.Name, name, value))
			}
		}
	}
	prepared.DisableSkippedAddons(target)
	return prepared, append(changes, prepared.keepReachable(target.Version)...)
}

// At returns the configuration with another kubernetesVersion, in the API of that version's kubeadm.
func (c Cluster) At(version catalog.Version) Cluster {
	moved := c.Copy()
	moved.Document["kubernetesVersion"] = version.String()
	if moved.API = catalog.Of(version.Minor).KubeadmAPI; moved.API != v1beta3 {
		overlay.Set(moved.Document, nil, "apiServer", "timeoutForControlPlane")
	}
	return moved
}

package kubeadmconfig

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/overlay"
)

// Refused names each flag, and each gate in a feature-gates flag, that stops a Kubernetes component at a minor.
func Refused(minor catalog.Minor, component string, flags overlay.Document) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		for _, value := range FlagValues(flags[name]) {
			if flag, gone := catalog.FlagRemoved(minor, component, name, value); gone {
				found = append(found, fmt.Sprintf("%s --%s=%s is gone in %s", component, name, value, flag.GoneIn))
			}
			if name != "feature-gates" {
				continue
			}
			gates := overlay.Document{}
			for item := range strings.SplitSeq(value, ",") {
				gate, setting, _ := strings.Cut(item, "=")
				if flags["emulated-version"] != nil { // the locks are then those of an older minor
					setting = ""
				}
				gates[strings.TrimSpace(gate)] = setting
			}
			found = append(found, RefusedGates(minor, component, gates)...)
		}
	}
	return found
}

// RefusedGates names those of Kubernetes' own gates that are gone at a minor, or locked to the other value.
func RefusedGates(minor catalog.Minor, component string, gates overlay.Document) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		value := fmt.Sprint(gates[name])
		if goneIn, gone := catalog.RemovedComponentGate(minor, name); gone {
			found = append(found, fmt.Sprintf("%s's feature gate %s is gone in %s", component, name, goneIn))
		} else if since, locked := catalog.LockedComponentGate(minor, name, value); locked {
			found = append(found, fmt.Sprintf("%s's feature gate %s cannot be %s from %s", component, name, value, since))
		}
	}
	return found
}

// RefusedBy is Refused for any static Pod of this cluster. What etcd takes depends on its own version.
func (c Cluster) RefusedBy(minor catalog.Minor, component string, flags overlay.Document) []string {
	if component != "etcd" {
		return Refused(minor, component, flags)
	}
	var found []string
	tag := cmp.Or(c.Get("etcd", "local", "imageTag"), catalog.Of(minor).Etcd)
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if series, gone := catalog.EtcdFlagRemoved(tag, name); gone {
			found = append(found, fmt.Sprintf("etcd --%s is gone in etcd %s, and %s comes with %s", name, series, minor, tag))
		}
	}
	return found
}

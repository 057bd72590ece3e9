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
			for item := range strings.SplitSeq(value, ",") {
				if why := catalog.GateItemRefusal(minor, item, flags["emulated-version"] != nil); why != "" {
					found = append(found, component+"'s "+why)
				}
			}
		}
	}
	return found
}

// RefusedGates names those of Kubernetes' own gates that are gone at a minor, or locked to the other value.
func RefusedGates(minor catalog.Minor, component string, gates overlay.Document) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		if why := catalog.GateRefusal(minor, name, fmt.Sprint(gates[name])); why != "" {
			found = append(found, component+"'s "+why)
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

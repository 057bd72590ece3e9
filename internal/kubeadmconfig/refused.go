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

// Rejection is a flag, or one item in its list, with which a component does not start.
type Rejection struct {
	Flag, Value string
	// Item is empty if the flag itself is gone.
	Item string
	// GoneIn is the Kubernetes minor or etcd series that removed it. For a feature gate, Gate has the reason instead.
	GoneIn, Gate string
}

// Rejections checks a component's flags against a minor, or etcd's against the tag of its image.
func Rejections(minor catalog.Minor, component, etcdTag string, flags overlay.Document) (found []Rejection) {
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if component == "etcd" {
			if series, gone := catalog.EtcdFlagRemoved(etcdTag, name); gone {
				found = append(found, Rejection{Flag: name, GoneIn: series})
			}
			continue
		}
		for _, value := range FlagValues(flags[name]) {
			if flag, gone := catalog.FlagRemoved(minor, component, name, ""); gone {
				found = append(found, Rejection{Flag: name, Value: value, GoneIn: flag.GoneIn.String()})
				continue
			}
			for item := range strings.SplitSeq(value, ",") {
				gate := catalog.GateItemRefusal(minor, item, flags["emulated-version"] != nil)
				if flag, gone := catalog.FlagRemoved(minor, component, name, item); gone {
					found = append(found, Rejection{Flag: name, Value: value, Item: item, GoneIn: flag.GoneIn.String()})
				} else if name == "feature-gates" && gate != "" {
					found = append(found, Rejection{Flag: name, Value: value, Item: item, Gate: gate})
				}
			}
		}
	}
	return found
}

// RefusedBy has a sentence for each of a component's Rejections in this cluster.
func (c Cluster) RefusedBy(minor catalog.Minor, component string, flags overlay.Document) (found []string) {
	tag := cmp.Or(c.Get("etcd", "local", "imageTag"), catalog.Of(minor).Etcd)
	for _, r := range Rejections(minor, component, tag, flags) {
		sentence := fmt.Sprintf("%s --%s=%s is gone in %s", component, r.Flag, r.Value, r.GoneIn)
		if component == "etcd" {
			sentence = fmt.Sprintf("etcd --%s is gone in etcd %s, and %s comes with %s", r.Flag, r.GoneIn, minor, tag)
		} else if r.Gate != "" {
			sentence = component + "'s " + r.Gate
		}
		found = append(found, sentence)
	}
	return slices.Compact(found)
}

// Refused is RefusedBy for a component other than etcd, which needs no cluster.
func Refused(minor catalog.Minor, component string, flags overlay.Document) []string {
	return Cluster{}.RefusedBy(minor, component, flags)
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

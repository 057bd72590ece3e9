package controlplane

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// FlagsLacking returns each flag of a manifest, as --name=value, that another does not have. Every value of a
// repeated flag counts. etcd's bootstrap flags do not: they differ between init and join.
func (m Manifest) FlagsLacking(other Manifest) []string {
	var lacking []string
	flags := m.Flags()
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		theirs := other.Values(name)
		for _, value := range kubeadmconfig.FlagValues(flags[name]) {
			if !slices.Contains(theirs, value) && name != "initial-cluster" && name != "initial-cluster-state" {
				lacking = append(lacking, fmt.Sprintf("--%s=%s", name, value))
			}
		}
	}
	return lacking
}

// FieldsLacking returns the path of each field of a manifest, flags aside, that another does not have or has otherwise.
func (m Manifest) FieldsLacking(other Manifest) []string {
	ours, _ := overlay.Parse(string(m)) // the kubelet runs it
	theirs, _ := overlay.Parse(string(other.notOlderThan(m)))
	own := "spec.containers." + m.container().Name + "."
	return slices.DeleteFunc(overlay.Lacking(ours, theirs), func(path string) bool {
		field, isOwn := strings.CutPrefix(path, own)
		return isOwn && (field == "command" || field == "args")
	})
}

package controlplane

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"installer/internal/overlay"
)

// FlagsLacking returns each flag of a manifest, as --name=value, whose effect another does not have.
func (m Manifest) FlagsLacking(other Manifest) []string {
	var lacking []string
	component, ours, theirs := m.container().Name, m.Flags(), other.Flags()
	for _, name := range m.FlagsThatDiffer(other) {
		for _, value := range effect(component, name, ours[name]) {
			if !slices.Contains(effect(component, name, theirs[name]), value) {
				lacking = append(lacking, fmt.Sprintf("--%s=%s", name, value))
			}
		}
	}
	return lacking
}

// fieldsLacking returns the path of each field of a manifest, flags aside, that another does not have or has otherwise.
func (m Manifest) fieldsLacking(other Manifest) []string {
	ours, _ := overlay.Parse(string(m)) // the kubelet runs it
	theirs, _ := overlay.Parse(string(other.notOlderThan(m)))
	own := "spec.containers." + m.container().Name + "."
	return slices.DeleteFunc(overlay.Lacking(ours, theirs), func(path string) bool {
		field, isOwn := strings.CutPrefix(path, own)
		return isOwn && (field == "command" || field == "args")
	})
}

// ofTheHost matches the fields that kubeadm takes from the host as it is that day: its CA folders and proxy settings.
// An image differs where etcd is kept at a later version.
var ofTheHost = regexp.MustCompile(`\.(volumes|volumeMounts)\.(etc-|usr-)|\.env(\.|$)|\.image$`)

// EditsOver returns the path of each field, flags aside, that was added, changed or removed in a rendered manifest.
func (m Manifest) EditsOver(rendered Manifest) []string {
	removed := slices.DeleteFunc(rendered.fieldsLacking(m), ofTheHost.MatchString)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.fieldsLacking(rendered), removed))))
}

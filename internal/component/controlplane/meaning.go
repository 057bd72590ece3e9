package controlplane

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"installer/internal/catalog"
	"installer/internal/kubeadmconfig"
)

// Means reports whether two manifests run the component in the same way, however they are ordered and spelt.
func (m Manifest) Means(other Manifest) bool {
	if m.comparable() == other.comparable() {
		return true
	}
	return m != "" && other != "" && m.Image() == other.Image() && slices.Equal(m.program(), other.program()) &&
		len(m.FlagsThatDiffer(other))+len(m.fieldsLacking(other))+len(other.fieldsLacking(m)) == 0
}

// program returns the words of the command before its first flag.
func (m Manifest) program() []string {
	container := m.container()
	words := append(slices.Concat(container.Command, container.Args), "-")
	return words[:slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-") })]
}

// FlagsThatDiffer names the flags that have another effect in the other manifest, or that only one of them has.
// etcd's bootstrap flags have none once the member has data.
func (m Manifest) FlagsThatDiffer(other Manifest) []string {
	component, ours, theirs := m.container().Name, m.Flags(), other.Flags()
	names := slices.AppendSeq(slices.Collect(maps.Keys(ours)), maps.Keys(theirs))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return name == "initial-cluster" || name == "initial-cluster-state" ||
			slices.Equal(effect(component, name, ours[name]), effect(component, name, theirs[name]))
	})
}

// effect returns the values of a flag that count, each in one spelling.
func effect(component, name string, given any) (values []string) {
	if given == nil {
		return nil
	}
	for _, value := range kubeadmconfig.FlagValues(given) {
		if duration, err := time.ParseDuration(value); err == nil && value != "0" {
			value = duration.String()
		} else if set, err := strconv.ParseBool(value); err == nil && len(value) > 1 {
			value = strconv.FormatBool(set)
		}
		if catalog.FlagTakesOneValue(component, name) {
			values = nil
		}
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

package catalog

import (
	"slices"
	"strings"
)

// RemovedFlag is a flag that stops its component at start from some minor on.
type RemovedFlag struct {
	// Component is kube-apiserver, kube-controller-manager, kube-scheduler or kubelet.
	Component string
	// Name has no leading dashes.
	Name string
	// Value, if set, is the one item of the flag's list that is gone; the flag itself stays.
	Value  string
	GoneIn Minor
}

// FlagRemoved reports whether a component refuses the flag with this value at a minor.
func FlagRemoved(minor Minor, component, name, value string) (RemovedFlag, bool) {
	name = FlagName(component, strings.TrimLeft(name, "-"))
	if goneIn, gone := flagTables()[component].Removed.since(minor, name); gone {
		return RemovedFlag{Component: component, Name: name, GoneIn: goneIn}, true
	}
	items := strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
	for _, row := range data().RemovedValues {
		if row.Gone <= minor && row.Component == component &&
			slices.Contains(row.Names, name) && slices.Contains(items, row.Value) {
			return RemovedFlag{Component: component, Name: name, Value: row.Value, GoneIn: row.Gone}, true
		}
	}
	return RemovedFlag{}, false
}

// TakesCloudProvider reports whether a component has the cloud-provider flag at a minor.
func TakesCloudProvider(minor Minor, component string) bool {
	return data().CloudProvider[component].holds(minor)
}

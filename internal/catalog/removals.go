package catalog

import (
	"slices"
	"strings"
)

// RemovedFlag is a flag that stops its component at start from some minor on.
type RemovedFlag struct {
	// Component is kube-apiserver, kube-controller-manager, kube-scheduler or kubelet.
	Component string
	// Name has no leading dashes. One that ends in * is a prefix.
	Name string
	// Value, if set, is the one item of the flag's list that is gone; the flag itself stays.
	Value  string
	GoneIn Minor
}

// RemovedFlags returns every flag that is gone at or before a minor.
func RemovedFlags(minor Minor) []RemovedFlag {
	var flags []RemovedFlag
	for _, row := range data().RemovedFlags {
		for _, name := range row.Names {
			if row.Gone <= minor {
				flags = append(flags, RemovedFlag{Component: row.Component, Name: name, Value: row.Value, GoneIn: row.Gone})
			}
		}
	}
	return flags
}

// FlagRemoved reports whether a component refuses the flag with this value at a minor.
func FlagRemoved(minor Minor, component, name, value string) (RemovedFlag, bool) {
	name = strings.TrimLeft(name, "-")
	items := strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })
	for _, flag := range RemovedFlags(minor) {
		named := namesFlag(flag.Name, name)
		if flag.Component == component && named && (flag.Value == "" || slices.Contains(items, flag.Value)) {
			flag.Name = name
			return flag, true
		}
	}
	return RemovedFlag{}, false
}

func namesFlag(pattern, name string) bool {
	prefix, open := strings.CutSuffix(pattern, "*")
	return name == pattern || open && strings.HasPrefix(name, prefix)
}

// TakesCloudProvider reports whether a component has the cloud-provider flag at a minor.
func TakesCloudProvider(minor Minor, component string) bool {
	return data().CloudProvider[component].holds(minor)
}

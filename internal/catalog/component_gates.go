package catalog

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
)

//go:embed component_gates.yaml
var componentGatesSource []byte

type gatesByMinor map[Minor][]string

var componentGates = embedded[struct{ Removed, LockedOn, LockedOff gatesByMinor }](componentGatesSource)

func (g gatesByMinor) since(minor Minor, name string) (Minor, bool) {
	for first, names := range g {
		if first <= minor && slices.Contains(names, name) {
			return first, true
		}
	}
	return 0, false
}

// RemovedComponentGate reports whether one of Kubernetes' own feature gates is gone at or before a minor.
func RemovedComponentGate(minor Minor, name string) (goneIn Minor, removed bool) {
	return componentGates().Removed.since(minor, name)
}

// LockedComponentGate reports whether a minor's components refuse this value of a gate, being locked to the other.
func LockedComponentGate(minor Minor, name, value string) (since Minor, refused bool) {
	switch on, err := strconv.ParseBool(strings.TrimSpace(value)); {
	case err != nil:
		return 0, false
	case on:
		return componentGates().LockedOff.since(minor, name)
	default:
		return componentGates().LockedOn.since(minor, name)
	}
}

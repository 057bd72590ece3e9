package catalog

import (
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

//go:embed component_gates.yaml
var componentGatesSource []byte

type namesByMinor map[Minor][]string

var componentGates = embedded[struct{ Added, Removed, LockedOn, LockedOff namesByMinor }](componentGatesSource)

func (g namesByMinor) since(minor Minor, name string) (Minor, bool) {
	for first, names := range g {
		if first <= minor && slices.Contains(names, name) {
			return first, true
		}
	}
	return 0, false
}

func (g namesByMinor) has(name string) bool {
	for _, names := range g {
		if slices.Contains(names, name) {
			return true
		}
	}
	return false
}

// GateRefusal says why a minor's components do not start with this value of a Kubernetes feature gate, or returns "".
func GateRefusal(minor Minor, name, value string) string {
	gates := componentGates()
	if goneIn, gone := gates.Removed.since(minor, name); gone {
		return fmt.Sprintf("feature gate %s is gone in %s", name, goneIn)
	}
	on, err := strconv.ParseBool(value)
	locks := gates.LockedOn
	if on {
		locks = gates.LockedOff
	}
	if since, locked := locks.since(minor, name); locked && err == nil {
		return fmt.Sprintf("feature gate %s cannot be %s from %s", name, value, since)
	}
	return ""
}

// GateItemRefusal is GateRefusal for one NAME=VALUE of a feature-gates flag. A component that emulates an older
// version has that one's locks.
func GateItemRefusal(minor Minor, item string, emulates bool) string {
	name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(item), "kube:"), "=")
	if emulates {
		value = ""
	}
	return GateRefusal(minor, strings.TrimSpace(name), strings.TrimSpace(value))
}

// ComponentGates returns the names that a minor's components take among their feature gates.
func ComponentGates(minor Minor) []string {
	names := []string{"AllAlpha", "AllBeta"}
	for first, row := range componentGates().Added {
		for _, name := range row {
			if _, gone := componentGates().Removed.since(minor, name); first <= minor && !gone {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return names
}

// ComponentGateComes returns the first minor that has a feature gate, or zero if none has it.
func ComponentGateComes(name string) Minor {
	first, _ := componentGates().Added.since(slices.Max(Minors()), name)
	return first
}

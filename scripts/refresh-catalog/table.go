package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"installer/internal/catalog"
)

const generated = "# Written by scripts/refresh-catalog, " +
	"which has the programs confirm each name that is added by hand.\n"

// byMinor lists names under the first minor of which something holds.
type byMinor map[catalog.Minor][]string

// upTo returns the names of which it holds at a minor.
func (b byMinor) upTo(minor catalog.Minor) []string {
	var names []string
	for first, row := range b {
		if first <= minor {
			names = union(names, row)
		}
	}
	return names
}

// observe records that it holds of some names at a minor, and does not hold of others.
func (b byMinor) observe(minor catalog.Minor, holds, holdsNot []string) {
	added := without(holds, b.upTo(minor))
	for first, row := range b {
		if first <= minor {
			b[first] = without(row, holdsNot)
		} else {
			b[first] = without(row, added)
		}
	}
	b[minor] = union(b[minor], added)
}

func (b byMinor) text(key string) string {
	var text strings.Builder
	for _, minor := range slices.Sorted(maps.Keys(b)) {
		if len(b[minor]) > 0 {
			text.WriteString(wrapped(fmt.Sprintf("  %d", minor), b[minor]))
		}
	}
	if text.Len() == 0 {
		return key + ": {}\n"
	}
	return key + ":\n" + text.String()
}

// wrapped writes a key and its list, on as many lines as that takes.
func wrapped(key string, names []string) string {
	var text strings.Builder
	line := key + ": ["
	for i, name := range names {
		switch {
		case i == 0:
			line += name
		case len(line)+len(name) > 127:
			text.WriteString(line + ",\n")
			line = "    " + name
		default:
			line += ", " + name
		}
	}
	return text.String() + line + "]\n"
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func readTable(name string, table any) error {
	text, err := os.ReadFile(catalogDir + name)
	if err != nil {
		return err
	}
	return yaml.UnmarshalStrict(text, table)
}

func writeTable(name, text string) error {
	return os.WriteFile(catalogDir+name, []byte(generated+text), 0o644)
}

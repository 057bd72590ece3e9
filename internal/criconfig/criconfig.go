// Package criconfig translates containerd's config.toml to version 2, which every containerd from 1.3 on reads.
// It reverses the migrations that containerd 2 makes when it loads such a file.
package criconfig

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ToVersion2 takes a file of version 2, 3 or 4 as a TOML parser returns it, and changes nothing in it.
// Settings that are "" are left out, as they are not set. Of one that is given in two versions, version 2's stays.
// Those that version 2 has no place for stay too, where only containerd 2 reads them; untranslated has their names.
func ToVersion2(document map[string]any) (translated map[string]any, untranslated []string) {
	translated = map[string]any{}
	var visit func(name []string, value any)
	visit = func(name []string, value any) {
		if table, nested := value.(map[string]any); nested && (len(table) > 0 || name == nil) {
			for _, key := range slices.Sorted(maps.Keys(table)) {
				visit(append(slices.Clip(name), key), table[key])
			}
			return
		}
		t := Translate(name, value)
		if t.Untranslated {
			untranslated = append(untranslated, Dotted(name))
		}
		if t.Unwrapped {
			value = value.([]any)[0]
		}
		if t.Name != nil {
			put(translated, t.Name, value, slices.Equal(t.Name, name))
		}
	}
	visit(nil, document)
	if IsLaterVersion(translated["version"]) {
		translated["version"] = int64(2)
	}
	return translated, untranslated
}

// IsLaterVersion reports whether a value of the key version is one that this package translates.
func IsLaterVersion(version any) bool {
	switch version {
	case 3, 4, int64(3), int64(4), 3.0, 4.0:
		return true
	}
	return false
}

func put(table map[string]any, name []string, value any, wins bool) {
	for _, key := range name[:len(name)-1] {
		inner, isTable := table[key].(map[string]any)
		if !isTable {
			inner = map[string]any{}
			table[key] = inner
		}
		table = inner
	}
	key := name[len(name)-1]
	if _, isTable := value.(map[string]any); isTable { // an empty one, which others may fill
		value, wins = map[string]any{}, false
	}
	if _, taken := table[key]; wins || !taken {
		table[key] = value
	}
}

var bareKey = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

// Dotted writes a setting's or a table's name as TOML does.
func Dotted(name []string) string {
	parts := slices.Clone(name)
	for i, part := range parts {
		if !bareKey.MatchString(part) {
			parts[i] = strconv.Quote(part)
		}
	}
	return strings.Join(parts, ".")
}

package enrichment

import (
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"

	"installer/internal/doc"
)

// tomlName splits a dotted TOML name into its parts, and returns nil for a malformed one.
func tomlName(name string) []string {
	var parser unstable.Parser
	parser.Reset([]byte("[" + name + "]"))
	if !parser.NextExpression() || parser.Expression().Kind != unstable.Table {
		return nil
	}
	var parts []string
	for keys := parser.Expression().Key(); keys.Next(); {
		parts = append(parts, string(keys.Node().Data))
	}
	if parser.NextExpression() || parser.Error() != nil {
		return nil
	}
	return parts
}

// setting is a value of a TOML file with its full name, however the user divided that between dotted keys and nesting.
type setting struct {
	name  []string
	keys  []string // as they were typed
	value *doc.Node
}

func tomlSettings(file *doc.Node) []setting {
	return slices.DeleteFunc(tomlEntries(file), func(s setting) bool { return s.value.Is(doc.Map) })
}

// tomlEntries returns the settings and the empty tables, as they were typed.
func tomlEntries(file *doc.Node) []setting {
	var settings []setting
	var collect func(name, keys []string, value *doc.Node)
	collect = func(name, keys []string, value *doc.Node) {
		if len(value.Keys()) == 0 {
			settings = append(settings, setting{name, keys, value})
		}
		for key, inner := range value.Fields() {
			collect(append(slices.Clip(name), key), append(slices.Clip(keys), key), inner)
		}
	}
	for key, value := range file.Fields() {
		collect(tomlName(key), []string{key}, value)
	}
	return settings
}

// findSetting returns the first value at or below a dotted name, in which "*" stands for any part.
func findSetting(file *doc.Node, dotted string) *doc.Node {
	name := tomlName(dotted)
	matches := func(want, part string) bool { return want == "*" || want == part }
	for _, s := range tomlSettings(file) {
		if len(s.name) >= len(name) && slices.EqualFunc(name, s.name[:len(name)], matches) {
			return s.value
		}
	}
	return nil
}

func fillSetting(file *doc.Node, table, key string, value any, reason string) {
	if findSetting(file, table+"."+key) == nil {
		file.Fill(table, map[string]any{key: value}, reason)
	}
}

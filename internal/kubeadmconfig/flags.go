package kubeadmconfig

import (
	"fmt"
	"maps"
	"slices"

	"installer/internal/overlay"
)

// FlagValues returns the values of one entry of Flags.
func FlagValues(value any) (values []string) {
	repeated, ok := value.([]any)
	if !ok {
		repeated = []any{value}
	}
	for _, item := range repeated {
		values = append(values, fmt.Sprint(item))
	}
	return values
}

func flagsIn(api string, flags overlay.Document, order ...string) any {
	if api == v1beta3 {
		return flags
	}
	return FlagList(flags, order...)
}

// FlagList returns flags as a list of names and values: one for each name in order, then the others by name.
func FlagList(flags overlay.Document, order ...string) []any {
	left := map[string][]string{}
	names := slices.Clone(order)
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		left[name] = FlagValues(flags[name])
		names = append(names, slices.Repeat([]string{name}, len(left[name]))...)
	}
	var list []any
	for _, name := range names {
		if values := left[name]; len(values) > 0 {
			list, left[name] = append(list, overlay.Document{"name": name, "value": values[0]}), values[1:]
		}
	}
	return list
}

// flagMap undoes FlagList.
func flagMap(list []any) (flags overlay.Document, order []string) {
	flags = overlay.Document{}
	for _, item := range list {
		flag, _ := item.(overlay.Document)
		name := overlay.Get[string](flag, "name")
		AddFlag(flags, name, overlay.Get[string](flag, "value"))
		order = append(order, name)
	}
	return flags, order
}

// AddFlag adds one occurrence of a flag. A repeated one becomes a list.
func AddFlag(flags overlay.Document, name, value string) {
	switch earlier := flags[name].(type) {
	case nil:
		flags[name] = value
	case []any:
		flags[name] = append(earlier, value)
	default:
		flags[name] = []any{earlier, value}
	}
}

package kubeadmconfig

import (
	"fmt"
	"maps"
	"slices"

	"installer/internal/inventory"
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

// DropRepeats leaves each flag its first value, for where a name can be given only once. Patches adds the others.
func (c Cluster) DropRepeats() { c.keepLeading(func(_, _ string) bool { return false }) }

// keepLeading cuts each repeated flag off at the first value that cannot follow the one before it.
func (c Cluster) keepLeading(follows func(before, value string) bool) {
	for _, component := range Components() {
		flags := c.Flags(component)
		for name, given := range flags {
			values, kept := FlagValues(given), overlay.Document{}
			for i := 0; i < len(values) && (i == 0 || follows(values[i-1], values[i])); i++ {
				AddFlag(kept, name, values[i])
			}
			flags[name] = kept[name]
		}
	}
}

// laterValues returns those of an inventory's repeated flags that come after the values in this configuration.
func (c Cluster) laterValues(inv *inventory.Cluster, component Component) overlay.Document {
	later := overlay.Document{}
	for name, given := range c.With(inv.Services.Kubeadm).Flags(component) {
		values, held := FlagValues(given), FlagValues(c.Flags(component)[name])
		if len(held) < len(values) && slices.Equal(held, values[:len(held)]) {
			for _, value := range values[len(held):] {
				AddFlag(later, name, value)
			}
		}
	}
	return later
}

package enrichment

import (
	"slices"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/kubeadmconfig"
)

// flagSets returns the places where a tree has flags for a component: extraArgs, and then each patch.
func flagSets(root *doc.Node, c kubeadmconfig.Component) []*doc.Node {
	sets := []*doc.Node{root.Get("services", "kubeadm").Get(c.Path...).Get("extraArgs")}
	sets = append(sets, root.Select("services.kubeadm_patches."+c.Key+"[].patch")...)
	return slices.DeleteFunc(sets, func(flags *doc.Node) bool { return flags == nil })
}

// flagValues returns a flag's one value, or those of a repeated flag.
func flagValues(flag *doc.Node) []*doc.Node {
	if flag.IsScalar() {
		return []*doc.Node{flag}
	}
	return flag.List()
}

// readFlagLists turns one file's lists of names and values into maps, so that files and defaults merge by name.
func (e *enricher) readFlagLists(root *doc.Node) {
	for _, component := range kubeadmconfig.Components() {
		for _, flags := range flagSets(root, component) {
			if !flags.Is(doc.List) {
				continue
			}
			dropItems(flags, func(item *doc.Node) bool { return !e.isFlagItem(item) })
			list := *flags
			flags.Kind, flags.Items, flags.Merge, flags.MergeAt = doc.Map, nil, false, 0
			for i, item := range list.Items {
				name := item.Get("name")
				addFlag(flags, name, item.Get("value"))
				// A flag with one value replaces the earlier one, as any item with its name does.
				if list.Merge && !catalog.FlagTakesOneValue(component.Name, name.Text) {
					values := flagList(flags, name.Text)
					if values.Merge = true; i < list.MergeAt {
						values.MergeAt++
					}
				}
			}
		}
	}
}

func (e *enricher) isFlagItem(item *doc.Node) bool {
	keys := []string{"name", "value"}
	for key, value := range item.Fields() {
		if advice := diag.Suggest(key, keys); advice != "" && !slices.Contains(keys, key) {
			e.refuseKey(value, "unknown key %.80q%s", key, advice)
			return false
		}
	}
	// The item is not quoted, since it may hold a password.
	if name := item.Get("name"); len(item.Keys()) != 2 || !name.IsScalar() || name.Is(doc.Null) ||
		!item.Get("value").IsScalar() {
		e.refuse(item, `a flag in a list has one name and one value, as in {name: profiling, value: "false"}`)
		return false
	}
	return true
}

// addFlag adds one occurrence of a flag. A repeated one becomes a list.
func addFlag(flags, name, value *doc.Node) {
	value = value.Copy()
	value.Parent, value.KeyAt = nil, name.At
	if flags.Get(name.Text) == nil {
		flags.Set(name.Text, value)
		return
	}
	value.KeyAt = doc.Position{}
	flagList(flags, name.Text).Append(value)
}

// flagList returns a flag's values, having made a list of a lone one.
func flagList(flags *doc.Node, name string) *doc.Node {
	if lone := flags.Get(name); !lone.Is(doc.List) {
		list := &doc.Node{Kind: doc.List, At: lone.At, KeyAt: lone.KeyAt}
		flags.Set(name, list)
		lone.Parent, lone.KeyAt = nil, doc.Position{}
		list.Append(lone)
	}
	return flags.Get(name)
}

// mergeFlagDefaults puts a flag's default, which is no list, at the merge marker among its values.
func (e *enricher) mergeFlagDefaults() {
	for _, component := range kubeadmconfig.Components() {
		defaults := &doc.Node{Kind: doc.Map}
		schemaRule(slices.Concat([]string{"services", "kubeadm"}, component.Path, []string{"extraArgs"})...).
			FillDefaults(defaults)
		for name, value := range defaults.Fields() {
			if flags := e.extraArgs(component); flags.Get(name).Is(doc.List) {
				flags.Fill(name, value.Strings(), "default")
			}
		}
	}
}

// settleFlagLists leaves a list only where the component keeps several values. Whatever reads another flag, such as
// a port or a policy's file, then finds one value: the one that counts.
func (e *enricher) settleFlagLists() {
	for _, component := range kubeadmconfig.Components() {
		for _, flags := range flagSets(e.root, component) {
			for name, list := range flags.Fields() {
				if len(list.List()) == 0 || slices.ContainsFunc(list.Items, isNoFlagValue) {
					continue
				}
				switch values := e.items(list); {
				case len(values) == 0:
					flags.Delete(name)
				case len(values) == 1 || catalog.FlagTakesOneValue(component.Name, name):
					last := values[len(values)-1]
					for _, earlier := range values[:len(values)-1] {
						e.warn(earlier, "%s keeps only the last value of --%s, so this one is left out", component.Name, name)
					}
					last.Parent, last.KeyAt = nil, list.KeyAt
					flags.Set(name, last)
				}
			}
		}
	}
}

func isNoFlagValue(n *doc.Node) bool { return !n.Is(doc.String) }

package enrichment

import "installer/internal/doc"

// shapeNamespaces turns a lone name in rbac.pss.namespaces into a name with no profiles of its own.
func (e *enricher) shapeNamespaces() {
	for _, item := range e.items(e.root.Get("rbac", "pss", "namespaces")) {
		if name := e.text(item); item.IsScalar() && !item.Is(doc.Null) && name != "" {
			item.Kind, item.Text, item.Template = doc.Map, "", ""
			item.Set(name, &doc.Node{Kind: doc.Map, At: item.At, KeyAt: item.At})
		}
	}
}

func (c checker) checkNamespaces() {
	section := c.root.Get("rbac", "pss")
	if c.invalid[section] {
		return
	}
	defaults, exempt, listed := section.Get("namespaces_defaults"), map[string]bool{}, map[string]bool{}
	for _, name := range section.Get("exemptions", "namespaces").Strings() {
		exempt[name] = true
	}
	for _, item := range section.Get("namespaces").List() {
		for name, profiles := range item.Fields() {
			switch {
			case listed[name]:
				c.refuseKey(profiles, "%s is in the list already; give all its profiles in one item", name)
			case len(profiles.Keys())+len(defaults.Keys()) == 0:
				c.warn(profiles, "has no effect without profiles, here or in namespaces_defaults")
			case exempt[name]:
				c.warn(profiles, "its labels have no effect, since exemptions.namespaces has %s", name)
			}
			listed[name] = true
		}
	}
	if len(listed) == 0 && len(defaults.Keys()) > 0 {
		c.warn(defaults, "has no effect without namespaces; the profiles of all other namespaces go under defaults")
	}
}

package inventory

import (
	"maps"
	"path"
	"slices"
	"strings"

	"installer/internal/diag"
)

// Selection is the nodes that a run is limited to. A nil one has them all.
type Selection map[string]bool

// Has reports whether the run includes a node.
func (s Selection) Has(name string) bool { return s == nil || s[name] }

// Select reads names, globs, roles and pools, between commas. Each must match a node.
func (c *Cluster) Select(selector string) (Selection, error) {
	selection := Selection{}
	for term := range strings.SplitSeq(selector, ",") {
		term = strings.TrimSpace(term)
		named, grouped := false, []string{}
		for _, node := range c.Nodes {
			matches, err := path.Match(term, node.Name)
			if err != nil {
				return nil, diag.Refuse("--nodes: %q is not a valid pattern", term)
			}
			if named = named || matches; !matches && node.In(Role(term)) {
				grouped = append(grouped, node.Name)
			} else if !matches {
				continue
			}
			selection[node.Name] = true
		}
		switch {
		case named && len(grouped) > 0:
			return nil, diag.Refuse("--nodes: %q is a node's name, and also a role or pool with other nodes; "+
				"write [%s]%s for the node, or list the others", term, term[:1], term[1:])
		case !named && len(grouped) == 0:
			return nil, diag.Refuse("--nodes: %q matches no node's name, role or pool%s", term, diag.Suggest(term, c.terms()))
		}
	}
	if len(selection) == len(c.Nodes) {
		return nil, nil
	}
	return selection, nil
}

func (c *Cluster) terms() []string {
	terms := map[string]bool{}
	for _, node := range c.Nodes {
		terms[node.Name], terms[node.Pool] = true, true
		for _, role := range node.Roles {
			terms[string(role)] = true
		}
	}
	delete(terms, "")
	return slices.Sorted(maps.Keys(terms))
}

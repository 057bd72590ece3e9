package enrichment

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"installer/internal/diag"
	"installer/internal/doc"
	"installer/schema"
)

// YAML returns the enriched inventory as a cluster.yaml with secrets masked. It loads again to the same inventory.
func (l *Loaded) YAML() ([]byte, error) { return printable(l.root).YAML() }

// JSON is YAML's content as JSON.
func (l *Loaded) JSON() ([]byte, error) { return printable(l.root).JSON() }

// printable copies a tree, masking its secrets and guarding text that would be rendered a second time.
func printable(n *doc.Node) *doc.Node {
	out := &doc.Node{Kind: n.Kind, Text: shown(n)}
	if out.Text != n.Text {
		out.Kind = doc.String
	}
	if schema.IsTemplate(out.Text) {
		out.Text = strings.ReplaceAll(out.Text, "{", "{{ '{' }}")
	}
	for _, item := range n.Items {
		out.Append(printable(item))
	}
	for key, value := range n.Fields() {
		out.Set(key, printable(value))
	}
	return out
}

// Explanation says what a key means and where each value at or below it came from.
type Explanation struct {
	Path        string   `json:"path"`
	Description string   `json:"description"`
	Values      []Origin `json:"values"` // empty if the key is not set
}

// Origin is one value and its source: a place in the file, a reason, or both.
type Origin struct {
	Path     string `json:"path"`
	Value    any    `json:"value"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
	Template string `json:"template,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// Explain looks up a path such as nodes[0].username. A list's item can also be given by its name, as in nodes.cp1.
// Below a node, services and hooks hold what that node gets.
func (l *Loaded) Explain(path string) (Explanation, error) {
	n, rule := l.root, schema.Root()
	explanation := Explanation{Values: []Origin{}}
	for rest := path; rest != ""; {
		if n.Is(doc.List) || rule.Kind() == doc.List {
			names := make([]string, 0, 2*len(n.List()))
			for i, item := range n.List() {
				names = append(names, strconv.Itoa(i), item.Get("name").String())
			}
			name, after, found := cutStep(rest, names)
			if !found {
				return Explanation{}, diag.Refuse("%s has no item %q; it has %d, counted from 0",
					explanation.Path, name, len(n.List()))
			}
			index := slices.Index(names, name) / 2
			n, rule, rest, explanation.Path = n.Item(index), rule.Item(), after, fmt.Sprintf("%s[%d]", explanation.Path, index)
			continue
		}
		node := slices.Index(l.root.Get("nodes").List(), n)
		if _, _, found := cutStep(rest, []string{"services", "hooks"}); found && node >= 0 {
			n, rule = l.nodeTree(l.Cluster.Nodes[node]), schema.Root()
		}
		keys := slices.Concat(n.Keys(), rule.Keys())
		key, after, found := cutStep(rest, keys)
		if !found {
			return Explanation{}, diag.Refuse("the inventory has no %s%s",
				doc.JoinPath(explanation.Path, key), diag.Suggest(key, keys))
		}
		n, rule, rest, explanation.Path = n.Get(key), rule.Key(key), after, doc.JoinPath(explanation.Path, key)
	}
	explanation.Description = rule.Description()
	if n != nil {
		explanation.Values = l.origins(explanation.Path, n)
	}
	return explanation, nil
}

// cutStep takes the longest of the names from the start of a path, since a name may itself hold dots.
func cutStep(path string, names []string) (name, rest string, found bool) {
	path = strings.TrimPrefix(path, ".")
	for _, candidate := range names {
		for _, form := range []string{"%s", "[%s]", `["%s"]`, "['%s']", `"%s"`} {
			after, matches := strings.CutPrefix(path, fmt.Sprintf(form, candidate))
			if matches && len(candidate) > len(name) && (after == "" || after[0] == '.' || after[0] == '[') {
				name, rest, found = candidate, after, true
			}
		}
	}
	parts := strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(".[]", r) })
	if !found && len(parts) > 0 {
		name = parts[0]
	}
	return name, rest, found
}

func (l *Loaded) origins(path string, n *doc.Node) []Origin {
	var origins []Origin
	for i, item := range n.Items {
		origins = append(origins, l.origins(fmt.Sprintf("%s[%d]", path, i), item)...)
	}
	for key, value := range n.Fields() {
		origins = append(origins, l.origins(doc.JoinPath(path, key), value)...)
	}
	if origins != nil {
		return origins
	}
	origin := Origin{Path: path, Value: n.Value(), Reason: n.Reason, Template: n.Template}
	if shown(n) != n.Text {
		origin.Value, origin.Template = shown(n), ""
	}
	if n.Typed() {
		origin.File, origin.Line, origin.Column = n.At.File, n.At.Line, n.At.Column
	}
	home := n.Path()
	inPool, found := strings.CutPrefix(home, "pools.")
	if found && !strings.HasPrefix(path, "pools.") && (n.Typed() || strings.Contains(inPool, ".services.")) {
		pool, _, _ := strings.Cut(inPool, ".")
		origin.Reason = strings.TrimSuffix("from the pool "+pool+", "+n.Reason, ", ")
	} else if n.Typed() && strings.HasPrefix(home, "node_defaults.") && home != path {
		origin.Reason = "from " + home
	}
	return []Origin{origin}
}

package importer

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/secret"
	"installer/schema"
)

// draft is a cluster.yaml in the making.
type draft struct {
	root      *doc.Node
	about     string
	comments  map[*doc.Node]string
	toDo      notes
	leftAlone notes
	// unreviewed says that an apply of the file might remove something.
	unreviewed bool
}

func newDraft(root *doc.Node, about string) *draft {
	return &draft{root: root, about: about, comments: map[*doc.Node]string{}}
}

// notes are sentences, each with the nodes that it is true of.
type notes struct {
	order []string
	nodes map[string][]string
}

func (n *notes) add(format string, args ...any) { n.on("", format, args...) }

func (n *notes) on(node, format string, args ...any) {
	text := strings.Join(strings.Fields(secret.MaskSuspects(fmt.Sprintf(format, args...))), " ")
	if n.nodes == nil {
		n.nodes = map[string][]string{}
	}
	if n.nodes[text] == nil {
		n.order = append(n.order, text)
	}
	n.nodes[text] = append(n.nodes[text], node)
}

func (n *notes) lines() []string {
	const named = 6
	lines := []string{}
	for _, text := range n.order {
		if nodes := slices.Compact(n.nodes[text]); nodes[0] != "" {
			text = diag.Some(nodes, named) + ": " + text
		}
		lines = append(lines, text)
	}
	return lines
}

// literal returns a value from the cluster as a node that no template engine reads anything into.
func literal(value any) *doc.Node {
	switch value := value.(type) {
	case *doc.Node:
		return value
	case map[string]any:
		n := &doc.Node{Kind: doc.Map}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			n.Set(key, literal(value[key]))
		}
		return n
	case []any:
		n := &doc.Node{Kind: doc.List}
		for _, item := range value {
			n.Append(literal(item))
		}
		return n
	case float64:
		if value == math.Trunc(value) {
			return doc.New(int64(value), "")
		}
	case string:
		if schema.IsTemplate(value) {
			return doc.New(asText(value), "")
		}
	}
	return doc.New(value, "")
}

// asText returns a template whose result is the text.
func asText(text string) string { return strings.ReplaceAll(text, "{", "{{ '{' }}") }

// put sets a value below a node, unless it is empty, and returns its node.
func put(n *doc.Node, value any, path ...string) *doc.Node {
	leaf := literal(value)
	if leaf.Is(doc.Null) || !leaf.IsScalar() && len(leaf.Items)+len(leaf.Keys()) == 0 {
		return nil
	}
	last := len(path) - 1
	for _, key := range path[:last] {
		if !n.Get(key).Is(doc.Map) {
			n.Set(key, &doc.Node{Kind: doc.Map})
		}
		n = n.Get(key)
	}
	n.Set(path[last], leaf)
	return leaf
}

// putAll is put for each key of a map, beside those that are there.
func putAll(n *doc.Node, values map[string]any, path ...string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		put(n, values[key], append(slices.Clip(path), key)...)
	}
}

// remove deletes a value, and all that this leaves empty.
func remove(n *doc.Node) {
	parent := n.Parent
	if parent.Is(doc.List) {
		parent.Items = slices.DeleteFunc(parent.Items, func(item *doc.Node) bool { return item == n })
		for i, item := range parent.Items {
			item.Index = i
		}
	} else if parent.Delete(n.Key); parent.Path() == "pools" {
		for _, node := range parent.Parent.Get("nodes").List() {
			if node.Get("pool").String() == n.Key {
				node.Delete("pool")
			}
		}
	}
	if len(parent.Keys())+len(parent.Items) == 0 || n.Key == "patch" && parent.Parent.Is(doc.List) {
		remove(parent)
	}
}

// reviewKey is in the values of a file that might remove something. Its template fails until the user has looked.
const reviewKey, reviewEnv = "import_reviewed", "IMPORT_REVIEWED"

// doubt keeps the file from loading until the user has compared it with the cluster.
func (d *draft) doubt(format string, args ...any) {
	d.toDo.add(format, args...)
	d.unreviewed = true
}

func (d *draft) guard() {
	if d.unreviewed {
		d.toDo.add("`apply` removes what the installer has set up and this file lacks. Run `%s=yes installer plan`, "+
			"add to the file what should stay, and then delete values.%s", reviewEnv, reviewKey)
		d.comments[put(d.root, doc.New(fromEnv(reviewEnv), ""), "values", reviewKey)] = "See the top of this file."
	}
}

// text renders the file.
func (d *draft) text() (string, error) {
	plain, err := d.root.YAML()
	var document yaml.Node
	if err == nil {
		err = yaml.Unmarshal(plain, &document)
	}
	if err != nil {
		return "", err
	}
	d.decorate(document.Content[0], d.root)
	var out bytes.Buffer
	out.WriteString(comment("", d.about))
	for _, list := range []struct {
		title string
		notes notes
	}{{"To do:", d.toDo}, {"Left alone:", d.leftAlone}} {
		for i, line := range list.notes.lines() {
			if i == 0 {
				out.WriteString("#\n" + comment("", list.title))
			}
			out.WriteString(comment("- ", line))
		}
	}
	out.WriteString("\n")
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&document); err != nil {
		return "", err
	}
	err = encoder.Close()
	return out.String(), err
}

// decorate adds the comments, and puts short lists and plain nodes on one line.
func (d *draft) decorate(out *yaml.Node, n *doc.Node) {
	const shortList, shortItem = 90, 120
	for i, key := range n.Keys() {
		out.Content[2*i].HeadComment = strings.TrimSpace(comment("", d.comments[n.Get(key)]))
		d.decorate(out.Content[2*i+1], n.Get(key))
	}
	for i, item := range n.Items {
		out.Content[i].HeadComment = strings.TrimSpace(comment("", d.comments[item]))
		d.decorate(out.Content[i], item)
	}
	isList := n.Is(doc.List) && !slices.ContainsFunc(n.Items, func(item *doc.Node) bool { return !item.IsScalar() })
	if isList && d.width(n) <= shortList || n.Is(doc.Map) && n.Parent.Is(doc.List) && d.width(n) <= shortItem {
		out.Style = yaml.FlowStyle
	}
}

// width is about how long a value is on one line. One with a comment or a line end in it fits on none.
func (d *draft) width(n *doc.Node) (width int) {
	n.Walk(func(part *doc.Node) {
		if width += len(part.Key) + len(part.Text) + 4; part != n && d.comments[part] != "" ||
			strings.Contains(part.Text, "\n") {
			width += math.MaxInt16
		}
	})
	return width
}

// comment wraps text into comment lines. Nothing in the text can end one.
func comment(bullet, text string) string {
	const columns = 118
	var out strings.Builder
	line := "# " + bullet
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		if len(line)+len(word) > columns && len(line) > len("# "+bullet) {
			out.WriteString(strings.TrimSpace(line) + "\n")
			line = "# " + strings.Repeat(" ", len(bullet))
		}
		line += word + " "
	}
	if text != "" {
		out.WriteString(strings.TrimSpace(line) + "\n")
	}
	return out.String()
}

func (d *draft) result(warnings []string) (*Result, error) {
	d.guard()
	text, err := d.text()
	return &Result{text, d.toDo.lines(), d.leftAlone.lines(), append([]string{}, warnings...)}, err
}

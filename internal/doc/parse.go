package doc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"installer/internal/diag"
)

// The limits of a document.
const (
	MaxBytes = 16 << 20
	maxDepth = 64
	// maxAliased bounds the values that aliases add. Their text is bounded by MaxBytes.
	maxAliased = 1_000_000
)

const mergeKey = "<<"

// Parse reads one YAML document, expanding aliases and merge keys. Scalars get the kind that Guess gives them.
// The tree is nil if the problems leave nothing to work with. The diagnostics name no file.
func Parse(data []byte) (*Node, diag.List) {
	source, problem := document(data)
	if problem != nil {
		return nil, diag.List{*problem}
	}
	root := &Node{}
	var b builder
	b.build(root, source)
	return root, b.problems
}

func problemAt(line, column int, format string, args ...any) *diag.Diagnostic {
	return &diag.Diagnostic{Line: line, Column: column, Message: fmt.Sprintf(format, args...)}
}

// document returns the only document that holds anything, once it is known to be within the limits.
func document(data []byte) (*yaml.Node, *diag.Diagnostic) {
	if len(data) > MaxBytes {
		return nil, problemAt(1, 1, "the file is larger than the limit of %d MiB", MaxBytes>>20)
	}
	found, err := documents(data)
	switch {
	case err != nil:
		return nil, explainSyntax(data, err)
	case len(found) == 0:
		return nil, problemAt(1, 1, "the file is empty")
	case len(found) > 1:
		return nil, problemAt(found[1].Line, found[1].Column,
			"a second YAML document starts here; remove the --- so that the file is one document")
	}
	m := meter{anchors: map[*yaml.Node]*extent{}}
	m.measure(found[0].Content[0], 1)
	return found[0].Content[0], m.problem
}

// documents returns the first two documents that are not empty.
func documents(data []byte) ([]*yaml.Node, error) {
	var found []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); len(found) < 2; {
		var next yaml.Node
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(next.Content) > 0 && next.Content[0].ShortTag() != "!!null" {
			found = append(found, &next)
		}
	}
	return found, nil
}

// extent is the size of a value with its aliases expanded.
type extent struct{ values, bytes, depth int }

// meter finds what an expansion would cost without making it.
type meter struct {
	anchors map[*yaml.Node]*extent
	aliased extent
	problem *diag.Diagnostic
}

func (m *meter) measure(n *yaml.Node, depth int) extent {
	size := extent{1, len(n.Value), 1}
	if n.Kind == yaml.AliasNode {
		anchor := m.anchors[n.Alias]
		if anchor == nil {
			m.problem = problemAt(n.Line, n.Column, "the alias *%s stands inside its own anchor, or in another document",
				n.Value)
			return size
		}
		size = *anchor
		m.aliased.values += size.values
		m.aliased.bytes += size.bytes
		if m.aliased.values > maxAliased || m.aliased.bytes > MaxBytes {
			m.problem = problemAt(n.Line, n.Column, "aliases expand past the limit of %d values or %d MiB",
				maxAliased, MaxBytes>>20)
		}
	}
	if depth+size.depth-1 > maxDepth {
		m.problem = problemAt(n.Line, n.Column, "values are nested past the limit of %d levels", maxDepth)
	}
	for _, child := range n.Content {
		if m.problem != nil {
			break
		}
		inner := m.measure(child, depth+1)
		size = extent{size.values + inner.values, size.bytes + inner.bytes, max(size.depth, inner.depth+1)}
	}
	if n.Anchor != "" {
		m.anchors[n] = &extent{size.values, size.bytes, size.depth}
	}
	return size
}

type builder struct{ problems diag.List }

func (b *builder) report(at *yaml.Node, n *Node, format string, args ...any) {
	problem := problemAt(at.Line, at.Column, format, args...)
	problem.Path = n.Path()
	b.problems = append(b.problems, *problem)
}

func resolve(source *yaml.Node) *yaml.Node {
	if source.Kind == yaml.AliasNode {
		return source.Alias
	}
	return source
}

func (b *builder) build(n *Node, source *yaml.Node) {
	n.At = Position{Line: source.Line, Column: source.Column}
	source = resolve(source)
	if source.Style&yaml.TaggedStyle != 0 && (!strings.HasPrefix(source.Tag, "!!") || source.Tag == "!!binary") {
		b.report(source, n, "YAML tags are not supported; if this is text that starts with !, put it in quotes")
	}
	switch {
	case source.Kind == yaml.SequenceNode:
		b.buildList(n, source)
	case isBareTemplate(source):
		n.Kind, n.Text = String, "{{"
		b.report(source, n, quoteTemplate)
	case source.Kind == yaml.MappingNode:
		n.Kind = Map
		b.buildMap(n, source)
	case source.Style != 0 && source.ShortTag() == "!!str":
		n.Kind, n.Text = String, source.Value
	default:
		n.Kind, n.Text = Guess(source.Value), source.Value
	}
}

// isBareTemplate recognises {{ name }} without quotes, which YAML reads as a map whose key is a map.
func isBareTemplate(source *yaml.Node) bool {
	return source.Style&yaml.FlowStyle != 0 && len(source.Content) > 0 && source.Content[0].Kind == yaml.MappingNode
}

func (b *builder) buildList(n *Node, source *yaml.Node) {
	n.Kind = List
	marked := false
	for index, item := range source.Content {
		child := &Node{Parent: n, Index: index}
		strategy := markerOf(resolve(item))
		switch {
		case strategy == nil:
			n.Append(child)
			b.build(child, item)
		case len(resolve(item).Content) > 2:
			b.report(item, child, "the '<<' marker must be a list item of its own, with no other keys")
		case strategy.Value != "merge" && strategy.Value != "replace":
			b.report(strategy, child, "the '<<' marker takes merge or replace, not %.40q", strategy.Value)
		case marked:
			b.report(item, child, "a list can hold only one '<<' marker")
		default:
			marked, n.Merge, n.MergeAt = true, strategy.Value == "merge", len(n.Items)
		}
	}
}

// markerOf returns the word of a list item such as '<<': merge, quoted or not: YAML's own merge key takes no word.
func markerOf(item *yaml.Node) *yaml.Node {
	for i := 0; item.Kind == yaml.MappingNode && i < len(item.Content); i += 2 {
		if item.Content[i].Value == mergeKey && item.Content[i+1].Kind == yaml.ScalarNode {
			return item.Content[i+1]
		}
	}
	return nil
}

// buildMap adds the keys that n lacks: the source's own first, then those of what it merges, in order.
func (b *builder) buildMap(n *Node, source *yaml.Node) {
	var merged []*yaml.Node
	lines := make(map[string]int, len(source.Content)/2)
	for i := 0; i < len(source.Content); i += 2 {
		key, value := resolve(source.Content[i]), source.Content[i+1]
		child := &Node{Parent: n, Key: key.Value, KeyAt: Position{Line: key.Line, Column: key.Column}}
		first, _ := utf8.DecodeRuneInString(key.Value)
		switch {
		case key.Kind != yaml.ScalarNode:
			b.report(key, n, "a key must be plain text")
		case key.ShortTag() == "!!merge" && resolve(value).Kind == yaml.SequenceNode:
			merged = append(merged, resolve(value).Content...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case isInvisible(first):
			b.report(key, n, "%s", invisibleIndent(first))
		case lines[key.Value] != 0 && n.Parent.Is(List):
			b.report(key, child, "duplicate key, first set on line %d; if a new list item starts here, it needs a dash",
				lines[key.Value])
		case lines[key.Value] != 0:
			b.report(key, child, "duplicate key, first set on line %d; join the two", lines[key.Value])
		default:
			lines[key.Value] = key.Line
			if n.Get(key.Value) == nil {
				n.Set(key.Value, child)
				b.build(child, value)
			}
		}
	}
	for _, other := range merged {
		if resolve(other).Kind == yaml.MappingNode {
			b.buildMap(n, resolve(other))
		} else {
			b.report(other, n, "<< merges a map, as in <<: *anchor; the marker '<<': merge belongs in a list, after a dash")
		}
	}
}

func isInvisible(r rune) bool { return r != ' ' && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)) }

package doc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// YAML returns the tree as a document that YAML 1.1 and 1.2 readers understand alike.
func (n *Node) YAML() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(n.yamlNode()); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func (n *Node) yamlNode() *yaml.Node {
	switch n.Kind {
	case Map:
		out := &yaml.Node{Kind: yaml.MappingNode}
		for key, value := range n.Fields() {
			out.Content = append(out.Content, yamlString(key), value.yamlNode())
		}
		return out
	case List:
		out := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range n.Items {
			out.Content = append(out.Content, item.yamlNode())
		}
		return out
	case String:
		return yamlString(n.Text)
	case Null:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case Float:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: n.Text}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(n.Value())}
}

// YAML 1.1 reads these as booleans, merge keys or base 60. The library mis-indents a block that starts blank.
var needsQuotes = regexp.MustCompile(`^([yYnN=]|<<|[0-9:]+)$|^[\s\pZ\x{85}]`)

func yamlString(text string) *yaml.Node {
	out := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\uFFFD")}
	if Guess(text) != String || needsQuotes.MatchString(text) {
		out.Style = yaml.DoubleQuotedStyle
	}
	return out
}

// MarshalJSON writes the tree with its keys in order.
func (n *Node) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	var failure error
	scalar := func(value any) { failure = errors.Join(failure, encoder.Encode(value)) }
	var write func(*Node)
	write = func(n *Node) {
		switch n.Kind {
		case Map:
			out.WriteByte('{')
			for i, key := range n.keys {
				out.WriteString(strings.Repeat(",", min(i, 1)))
				scalar(key)
				out.WriteByte(':')
				write(n.fields[key])
			}
			out.WriteByte('}')
		case List:
			out.WriteByte('[')
			for i, item := range n.Items {
				out.WriteString(strings.Repeat(",", min(i, 1)))
				write(item)
			}
			out.WriteByte(']')
		case Float:
			if json.Valid([]byte(n.Text)) { // 1.0 must not come back as an integer
				out.WriteString(n.Text)
				return
			}
			fallthrough
		default:
			scalar(n.Value())
		}
	}
	write(n)
	return out.Bytes(), failure
}

// JSON returns the tree as indented JSON with a final line end.
func (n *Node) JSON() ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(n)
	return out.Bytes(), err
}

package doc

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"gopkg.in/yaml.v3"
)

var lineBreak = regexp.MustCompile("\r\n|[\n\r\u0085\u2028\u2029]")

// SetScalar returns the document with the scalar under keys set to a word that needs no quotes. It replaces only that
// scalar's own bytes, or only inserts, and fails where that would change anything else or cannot be done.
func SetScalar(data []byte, keys []string, word string) ([]byte, error) {
	root, problem := document(data)
	if problem != nil {
		return nil, errors.New(problem.Message)
	}
	codec := codecOf(data)
	text, err := codec.NewDecoder().String(string(data))
	if err != nil {
		return nil, err
	}
	want, _ := Parse(data)
	parent := want
	for _, key := range keys[:len(keys)-1] {
		if !parent.Get(key).Is(Map) {
			parent.Set(key, &Node{Kind: Map})
		}
		parent = parent.Get(key)
	}
	parent.Set(keys[len(keys)-1], New(word, ""))

	// A new top-level section reads best at the end, but a document's end mark can stand in the way.
	for _, atEnd := range []bool{true, false} {
		changed, err := editor{text, atEnd}.set(root, keys, word)
		if err != nil {
			return nil, err
		}
		edited, err := codec.NewEncoder().Bytes([]byte(changed))
		if got, _ := Parse(edited); err == nil && reflect.DeepEqual(got.Value(), want.Value()) {
			return edited, nil
		}
	}
	return nil, errors.New("it shares its place with other values, through an anchor or a merge key")
}

// codecOf returns the encoding that the byte order mark names, so that an edit is written back as it was read.
func codecOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return utf.UTF16(utf.LittleEndian, utf.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return utf.UTF16(utf.BigEndian, utf.UseBOM)
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return utf.UTF8BOM
	}
	return utf.UTF8
}

type editor struct {
	text  string
	atEnd bool
}

func (e editor) offset(n *yaml.Node) int {
	start := 0
	if breaks := lineBreak.FindAllStringIndex(e.text, n.Line-1); len(breaks) > 0 {
		start = breaks[len(breaks)-1][1]
	}
	column := 1
	for offset := range e.text[start:] {
		if column == n.Column {
			return start + offset
		}
		column++
	}
	return len(e.text)
}

func (e editor) insert(offset int, text string) string {
	return e.text[:offset] + text + e.text[offset:]
}

// block returns the keys as nested lines, the first of them not indented.
func (e editor) block(keys []string, word string, indent int) (lines, lineEnd string) {
	if lineEnd = lineBreak.FindString(e.text); lineEnd == "" {
		lineEnd = "\n"
	}
	for i, key := range keys[:len(keys)-1] {
		lines += key + ":" + lineEnd + strings.Repeat(" ", indent+2*i+2)
	}
	return lines + keys[len(keys)-1] + ": " + word, lineEnd
}

// flow returns the keys as one entry of a map in braces. With quotes, a file that is JSON stays JSON.
func flow(keys []string, word string) string {
	entry := fmt.Sprintf("%q: %q", keys[len(keys)-1], word)
	for _, key := range slices.Backward(keys[:len(keys)-1]) {
		entry = fmt.Sprintf("%q: {%s}", key, entry)
	}
	return entry
}

func (e editor) set(parent *yaml.Node, keys []string, word string) (string, error) {
	if parent.Kind != yaml.MappingNode {
		return "", errors.New("its section is an alias or not a map")
	}
	for i := 0; i < len(parent.Content); i += 2 {
		key, value := parent.Content[i], parent.Content[i+1]
		switch {
		case key.Value != keys[0]:
		case len(keys) == 1:
			return e.replace(value, word)
		case value.Kind == yaml.ScalarNode && value.Value == "" && parent.Style&yaml.FlowStyle == 0:
			lines, lineEnd := e.block(keys[1:], word, key.Column+1)
			end := len(e.text)
			if next := lineBreak.FindStringIndex(e.text[e.offset(key):]); next != nil {
				end = e.offset(key) + next[0]
			}
			return e.insert(end, lineEnd+strings.Repeat(" ", key.Column+1)+lines), nil
		default:
			return e.set(value, keys[1:], word)
		}
	}
	if parent.Style&yaml.FlowStyle != 0 {
		start := e.offset(parent)
		entry := flow(keys, word) + strings.Repeat(", ", min(len(parent.Content), 1))
		return e.insert(start+strings.Index(e.text[start:], "{")+1, entry), nil
	}
	first := parent.Content[0]
	lines, lineEnd := e.block(keys, word, first.Column-1)
	if e.atEnd && first.Column == 1 {
		if strings.HasSuffix(e.text, lineEnd) {
			return e.text + lines + lineEnd, nil
		}
		return e.text + lineEnd + lines, nil
	}
	return e.insert(e.offset(first), lines+lineEnd+strings.Repeat(" ", first.Column-1)), nil
}

// scalarStart matches what can stand between a scalar's position and its text.
var scalarStart = regexp.MustCompile(`^([&!]\S*\s+)*['"]?`)

func (e editor) replace(value *yaml.Node, word string) (string, error) {
	if value.Kind != yaml.ScalarNode {
		return "", errors.New("it is an alias")
	}
	start := e.offset(value)
	start += len(scalarStart.FindString(e.text[start:]))
	rest, found := strings.CutPrefix(e.text[start:], value.Value)
	if !found || value.Value == "" {
		return "", errors.New("it is not written as one word")
	}
	return e.text[:start] + word + rest, nil
}

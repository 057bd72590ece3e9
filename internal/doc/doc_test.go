package doc

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	utf "golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func utf16(text string, order utf.Endianness) string {
	encoded, _ := utf.UTF16(order, utf.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestSameDocumentHoweverSaved(t *testing.T) {
	const text = "a: é\nb: |\n  one\n  two\n"
	want := map[string]any{"a": "é", "b": "one\ntwo\n"}
	for name, variant := range map[string]string{
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\uFEFF" + text, "UTF-16LE": utf16(text, utf.LittleEndian), "UTF-16BE": utf16(text, utf.BigEndian),
		"marks": "---\n" + text + "...\n", "empty documents": "---\n# nothing\n---\n" + text + "---\n",
	} {
		if root, problems := Parse([]byte(variant)); len(problems) > 0 || !reflect.DeepEqual(root.Value(), want) {
			t.Errorf("%s: %v, %v", name, root.Value(), problems)
		}
	}
}

func TestMergeKeys(t *testing.T) {
	root, problems := Parse([]byte("a: &a {x: a, y: a}\nb: &b {y: b, z: b, w: b}\nc: {<<: [*a, *b], x: own}\nd: {<<: *a, <<: *b}\n"))
	want := map[string]any{"x": "own", "y": "a", "z": "b", "w": "b"}
	if len(problems) > 0 || !reflect.DeepEqual(root.Get("c").Value(), want) || root.Get("d", "y").Text != "a" {
		t.Errorf("got %v, %v", root.Value(), problems)
	}
	if root.Get("c", "y") == root.Get("a", "y") {
		t.Error("an alias shares its value with its anchor")
	}
}

func TestSlips(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 10))
	}
	for _, c := range []struct{ text, place, cause string }{
		{"a:\n  b: 1\n\tc: 2\n", "3:1", "tab"},
		{"a:\n\tb: 1\n", "2:1", "tab"},
		{"a:\n\u00a0\u00a0b: 1\n", "2:1", "U+00A0"},
		{"a:\n  b: 1\n\u00a0 c: 2\nd: 3\n", "3:1", "U+00A0"},
		{"z: 0\na:\n  b: 1\n  c:\n    d: 2\n   e: 3\nf: 4\n", "6:4", "indentation"},
		{"a:\n  b: 1\n    c: 2\n", "3:5", "indentation"},
		{"a:\n  - b: 1\n  - b: 2\n  c: 3\n", "4:3", "needs a dash"},
		{"a:\n  - b: 1\n    c: 1\n    b: 2\n", "4:5", "first set on line 2; if a new list item starts here, it needs a dash"},
		{"a: 1\nb: 2\na: 3\n", "3:1", "duplicate key, first set on line 1"},
		{"a: 1\nb: \"two\nc: 3\n", "2:4", "not closed"},
		{"a: 1\nb: \"two\nc: 3\nd: \"four\"\ne: 5\n", "2:4", "not closed"},
		{"a: 1\nb: [x, y\nc: 3\n", "2:1", "bracket"},
		{"a:\u00a01\nb: 2\n", "1:3", "U+00A0"},
		{"a: 1\nb 2\nc: 3\n", "2:1", "needs a colon"},
		{"a:\n  b 2\n  c: 3\n", "2:3", "needs a colon"},
		{"a: 1\nb: x: y\n", "2:1", "needs quotes"},
		{"a: 1\nb: {{ env.X }}\n", "2:4", "template needs quotes"},
		{"a: 1\nb: {{ env.X }}/y\n", "2:1", "template needs quotes"},
		{"a: 1\nb: *.example.com\n", "2:1", "needs quotes"},
		{"a: 1\nb: *hunter2\n", "2:1", "no anchor"},
		{"a: 1\nb: \"C:\\Users\"\n", "2:1", "backslash"},
		{"a: 1\nb: !vault x\n", "2:4", "tags"},
		{"a: 1\n# caf\xe9\n", "2:6", "0xE9 is not UTF-8"},
		{"a: \x1b[0m\n", "1:4", "U+001B"},
		{utf16("a: 1\n", utf.LittleEndian)[2:], "1:2", "byte order mark"},
		{"a: 1\n---\nb: 2\n", "2:1", "second YAML document"},
		{"# nothing\n", "1:1", "empty"},
		{"a: &a [*a]\n", "1:8", "its own anchor"},
		{"a:\n  - '<<': merge\n  - '<<': merge\n", "3:5", "only one"},
		{"a:\n  - '<<': merge\n    b: 1\n", "2:5", "no other keys"},
		{"a:\n  - '<<': append\n", "2:11", "merge or replace"},
		{bomb, "6:38", "aliases expand past the limit"},
		{strings.Repeat("[", 100) + strings.Repeat("]", 100), "1:65", "nested past the limit"},
		{strings.Repeat("[", 20000), "1:1", "nested past the limit"},
		{strings.Repeat("#", MaxBytes+1), "1:1", "larger than the limit"},
	} {
		_, problems := Parse([]byte(c.text))
		if len(problems) != 1 || !strings.HasPrefix(problems.Error(), ":"+c.place+":") || !strings.Contains(problems.Error(), c.cause) {
			t.Errorf("%.60q\n got %v\nwant %s: %s", c.text, problems, c.place, c.cause)
		}
	}
}

func TestTextSurvivesEncoding(t *testing.T) {
	tricky := rapid.SampledFrom([]string{"yes", "1.30", "0644", "~", "", "<<", "2001:0:0:0:0:0:0:1", "2024-01-01", " x\ny", "a: b", "a\n", "a \nb", "1e3"})
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(tricky, rapid.String()).Draw(t, "text")
		want := map[string]any{"list": []any{text}, "map": map[string]any{"key": text}}
		encoded, err := New(want, "").YAML()
		if root, problems := Parse(encoded); err != nil || !reflect.DeepEqual(root.Value(), want) {
			t.Fatalf("%q came back as %v (%v, %v)", encoded, root.Value(), err, problems)
		}
	})
}

func TestSetScalar(t *testing.T) {
	for before, after := range map[string]string{
		"# é\na:\n\n  b: old # old\n":               "# é\na:\n\n  b: new # old\n",
		"a: {é: 1, b: 'old'}":                       "a: {é: 1, b: 'new'}",
		"\uFEFFa:\r\n  b: !!str \"old\"\r\n":        "\uFEFFa:\r\n  b: !!str \"new\"\r\n",
		utf16("a:\r\n  b: 1.30\r\n", utf.BigEndian): utf16("a:\r\n  b: new\r\n", utf.BigEndian),
		"a:\r\n    c: 1\r\n":                        "a:\r\n    b: new\r\n    c: 1\r\n",
		"a: # empty\nz: 1\n":                        "a: # empty\n  b: new\nz: 1\n",
		"z: 1\na:":                                  "z: 1\na:\n  b: new",
		"---\nz: 1":                                 "---\nz: 1\na:\n  b: new",
		"# about z\nz: |\n  text\n\n# end\n":        "# about z\nz: |\n  text\n\n# end\na:\n  b: new\n",
		"z: 1\n...\n":                               "a:\n  b: new\nz: 1\n...\n",
		"a: {}\n":                                   "a: {\"b\": \"new\"}\n",
		`{"z": 1}`:                                  `{"a": {"b": "new"}, "z": 1}`,
		"z: &v old\na: {b: *v}\n":                   "",
		"a: {b: &v old}\nz: *v\n":                   "",
		"z: &m {a: {c: 1}}\n<<: *m\n":               "",
		"a:\n  b: >-\n    old\n":                    "",
	} {
		got, err := SetScalar([]byte(before), []string{"a", "b"}, "new")
		if string(got) != after || (err != nil) != (after == "") {
			t.Errorf("%q\n got %q, %v\nwant %q", before, got, err, after)
		}
	}
}

func TestSelect(t *testing.T) {
	root, _ := Parse([]byte("nodes: [{a: 1, b: 2}, {a: 3}]\nmap: {x: [4, 5], y: 6, z: {k: 7}}"))
	for path, want := range map[string]string{
		"nodes[].a|b": "1,2,3,", "map.*[]": "4,5", "map.*.k": ",,7", "nodes.*": "", "map[]": "", "absent[].a": "",
	} {
		var got []string
		for _, n := range root.Select(path) {
			got = append(got, n.String())
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s gives %q, want %q", path, got, want)
		}
	}
}

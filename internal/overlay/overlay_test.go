package overlay

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func parsed(t *testing.T, text string) Document {
	t.Helper()
	document, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return document
}

func TestMerge(t *testing.T) {
	for _, test := range []struct{ name, live, previous, wanted, want string }{
		{"foreign keys stay", "a: {x: 1}\nb: 2", "", "a: {z: 3}", "a: {x: 1, z: 3}\nb: 2"},
		{"ours go", "a: {x: 1, z: 3}", "a: {z: 3}", "", "a: {x: 1}"},
		{"a map of only ours goes", "a: {z: 3}\nb: 2", "a: {z: 3}", "", "b: 2"},
		{"kubeadm's empty map stays", "dns: {}", "dns: {imageTag: v1}", "", "dns: {}"},
		{"an edit by hand is undone", "a: 5", "a: 1", "a: 1", "a: 1"},
		{"a list is one value", "a: [p, q]", "", "a: [q]", "a: [q]"},
		{"a new zero is written", "", "", "port: 0", "port: 0"},
		{"a zero replaces a value", "port: 80", "port: 0", "port: 0", "port: 0"},
		{"a zero that kubeadm left out", "", "{port: 0, list: []}", "{port: 0, list: []}", ""},
		{"kubeadm's duration", "period: 5m0s", "", "period: 300s", "period: 5m0s"},
		{"another duration", "period: 5m0s", "", "period: 6m", "period: 6m"},
		{"kubeadm's volume", "v: [{name: a}]", "", "v: [{name: a, readOnly: false}]", "v: [{name: a}]"},
		{"another volume", "v: [{name: a, readOnly: true}]", "", "v: [{name: a}]", "v: [{name: a}]"},
		{"text is not a number", `a: "1"`, "", "a: 1", "a: 1"},
	} {
		got := Merge(parsed(t, test.live), parsed(t, test.previous), parsed(t, test.wanted))
		if want := Text(parsed(t, test.want)); Text(got) != want {
			t.Errorf("%s: got\n%swant\n%s", test.name, Text(got), want)
		}
	}
}

func TestIntegersOfAnyTypeAreEqualAndStayWhole(t *testing.T) {
	if got := Text(Merge(parsed(t, "min: 1000000"), nil, Document{"min": 1000000, "max": int64(1) << 40})); got != "max: 1099511627776\nmin: 1000000\n" {
		t.Errorf("got\n%s", got)
	}
}

func TestTextStaysText(t *testing.T) {
	for _, text := range []string{
		"", "on", "no", "null", "~", "010", "1e3", "0x1F", "1:20", "2026-01-02", "1.30", " padded ", "a: b #c", "*x", `"'\`,
		"one\n---\ntwo\n", "tab\there", "é😀<&>", strings.Repeat("long  words ", 30),
	} {
		if got := parsed(t, Text(Document{"key": text}))["key"]; got != text {
			t.Errorf("%q came back as %#v", text, got)
		}
	}
}

func TestSet(t *testing.T) {
	document := Document{}
	Set(document, "v", "a", "b", "c")
	Set(document, nil, "x", "y")
	Set(document, 1, "a", "gone")
	Set(document, nil, "a", "gone")
	if got := Text(document); got != "a:\n  b:\n    c: v\n" {
		t.Errorf("got\n%s", got)
	}
	if Get[string](document, "a", "b", "c") != "v" || Get[int](document, "a", "b", "c") != 0 || Get[any](document, "a", "b", "c", "d") != nil {
		t.Error("Get did not give the value, or the zero for another type and a longer path")
	}
}

// randomDocument has few names, so that documents overlap. As in a schema, a name is always a map or never.
func randomDocument(random *rand.Rand, depth int) Document {
	values := []any{"text", "other", "5m", 1, 2, true, []any{"p"}, []any{"p", "q"}, 0, false, ""}
	document := Document{}
	for _, key := range []string{"a", "b", "c"} {
		if random.IntN(2) == 0 {
			document[key] = values[random.IntN(len(values))]
		}
		if depth > 0 && random.IntN(3) == 0 {
			document["map-"+key] = randomDocument(random, depth-1)
		}
	}
	return document
}

func leaves(document Document, path ...string) map[string]string {
	found := map[string]string{}
	for key, value := range document {
		below := append(slices.Clone(path), key)
		if child, isMap := value.(Document); isMap {
			for name, leaf := range leaves(child, below...) {
				found[name] = leaf
			}
		} else {
			found[strings.Join(below, ".")] = strings.TrimSpace(Text(value))
		}
	}
	return found
}

func TestMergeProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		live, previous, wanted := randomDocument(random, 2), randomDocument(random, 2), randomDocument(random, 2)
		inputs := Text([]any{live, previous, wanted})
		merged := Merge(live, previous, wanted)
		had, was, want, got := leaves(live), leaves(previous), leaves(wanted), leaves(merged)

		for path, value := range had {
			if was[path] == "" && want[path] == "" && got[path] != value {
				t.Errorf("the foreign %s is now %q", path, got[path])
			}
		}
		for path := range got {
			if want[path] == "" && (was[path] != "" || had[path] == "") {
				t.Errorf("%s is there, and is neither wanted nor foreign", path)
			}
		}
		for path, value := range want {
			omitted := had[path] == "" && was[path] == value && slices.Contains([]string{"0", "false", `""`}, value)
			if got[path] != value && !omitted {
				t.Errorf("%s is %q, want %s", path, got[path], value)
			}
		}
		if Text(Merge(merged, wanted, wanted)) != Text(merged) || Text(Merge(merged, previous, wanted)) != Text(merged) {
			t.Error("a second merge changes the result")
		}
		if Text([]any{live, previous, wanted}) != inputs {
			t.Error("the arguments were changed")
		}
		if t.Failed() {
			t.Fatalf("live, previous and wanted:\n%s", inputs)
		}
	}
}

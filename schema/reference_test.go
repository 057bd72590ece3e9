package schema

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"installer/internal/doc"
)

var update = flag.Bool("update", false, "rewrite the generated files")

func TestGeneratedFilesAreCurrent(t *testing.T) {
	published, err := JSON()
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string][]byte{FileName: published, "../docs/reference.md": reference()} {
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run `go test ./schema -update`", path)
		}
	}
}

const referenceHead = `# Reference of cluster.yaml

Every key, generated from schema/rules by ` + "`go test ./schema -update`" + `. [The inventory](inventory.md) explains how the file is read.
In a key, [] stands for each item of a list and * for each name in a map.
`

// reference has a table for the top level, and one for each section of services.
func reference() []byte {
	out := bytes.NewBufferString(referenceHead)
	table := func(title string, rule Rule) {
		fmt.Fprintf(out, "\n## %s\n\n%s\n\n| Key | Type | Meaning | Default |\n|---|---|---|---|\n", title, markdown(rule.Description()))
		rule.writeRows(out, "")
	}
	table("Top level", Root())
	services := Root().Key("services")
	for _, key := range services.Keys() {
		table("services."+key, services.Key(key))
	}
	return out.Bytes()
}

func markdown(text string) string {
	return strings.NewReplacer("|", `\|`, "*", `\*`, "~", `\~`, "$", `\$`).Replace(text)
}

func (r Rule) writeRows(out *bytes.Buffer, path string) {
	if r.has("x-partial") || path == "services" {
		return
	}
	row := func(path string, rule Rule) {
		meaning := rule.text("description")
		if choices := slices.Concat(rule.node.Get("enum").Strings(), rule.node.Get("items", "enum").Strings()); len(choices) > 1 && len(choices) < 10 {
			meaning += " From: " + strings.Join(choices, ", ") + "."
		}
		if slices.Contains(r.node.Get("required").Strings(), path[strings.LastIndex(path, ".")+1:]) {
			meaning += " Required."
		}
		kind := map[doc.Kind]string{doc.String: "text", doc.Bool: "boolean", doc.Int: "integer", doc.List: "list", doc.Map: "map"}[rule.Kind()]
		fmt.Fprintf(out, "| `%s` | %s | %s | %s |\n",
			path, kind, markdown(strings.TrimSpace(meaning)), markdown(strings.ReplaceAll(rule.defaultText(), ",TLS", ", TLS")))
	}
	for _, key := range r.node.Get("properties").Keys() {
		if r.Key(key).generated() {
			continue
		}
		row(doc.JoinPath(path, key), r.Key(key))
		r.Key(key).writeRows(out, doc.JoinPath(path, key))
	}
	if r.has("items") {
		r.Item().writeRows(out, path+"[]")
	}
	if entry := r.Key("*"); entry.has("properties") {
		entry.writeRows(out, doc.JoinPath(path, "*"))
	} else if entry.Kind() == doc.List {
		row("*", entry)
	}
}

package enrichment

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"installer/internal/doc"
	"installer/internal/kubeadmconfig"
)

// checkCoreDNS also keeps the Corefile's text, which only the tree can give: the order of its keys counts.
func (c checker) checkCoreDNS() {
	section := c.service("coredns")
	if !section.Is(doc.Map) {
		return
	}
	if kubeadmconfig.SkipsAddon(c.cluster, "coredns") {
		c.refuse(section, "CoreDNS is left out of this cluster, so this section would have no effect")
	}
	file := corefile{reporter: &c.reporter}
	for zones, plugins := range section.Get("configmap", "Corefile").Fields() {
		file.block("", zones, plugins)
	}
	c.cluster.Services.CoreDNS.Corefile = file.text.String()

	if patch := section.Get("deployment"); patch.Is(doc.Map) {
		text, _ := patch.MarshalJSON() // a tree always has a JSON form
		decoder := json.NewDecoder(bytes.NewReader(text))
		if !bytes.Contains(text, []byte(`"$`)) { // a patch's directives are no fields of a Deployment
			decoder.DisallowUnknownFields()
		}
		if err := decoder.Decode(&appsv1.Deployment{}); err != nil {
			c.refuse(patch, "this does not fit a Deployment: %s", strings.TrimPrefix(err.Error(), "json: "))
		}
	}
}

// corefile writes the nested map as CoreDNS's own syntax.
type corefile struct {
	*reporter
	text strings.Builder
}

func (f *corefile) block(indent, head string, body *doc.Node) {
	f.line(indent, head+" {", 1, body)
	for key, value := range body.Fields() {
		f.directive(indent+"    ", key, value)
	}
	f.text.WriteString(indent + "}\n")
}

func (f *corefile) directive(indent, name string, value *doc.Node) {
	line := name
	switch on, isSwitch := doc.ParseBool(value.Text); {
	case value.Is(doc.Map):
		f.sections(indent, name, value)
		return
	case isSwitch && !on:
		return
	case isSwitch, value.Is(doc.Null):
	case value.IsScalar() && strings.ContainsAny(value.Text, " \t\"#"):
		if strings.Contains(value.Text+`"`, `\"`) {
			f.refuse(value, "CoreDNS cannot read a backslash before a quote or at the end; write quotes with none")
		}
		line += ` "` + strings.ReplaceAll(f.words(value)[0], `"`, `\"`) + `"`
	default:
		line = spaced(name, f.words(value)...)
	}
	f.line(indent, line, 0, value)
}

// corefileWord matches a quoted word, a quote that nothing closes, a comment or a plain word.
var corefileWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|"|#.*|[^\s\v\x85\pZ#]+`)

// line writes a line that is to open a number of blocks, and refuses one that would change how CoreDNS reads the next.
func (f *corefile) line(indent, text string, opens int, source *doc.Node) {
	depth := 0
	for _, word := range corefileWord.FindAllString(text, -1) {
		switch word {
		case "{", `"{"`:
			depth++
		case "}", `"}"`:
			depth--
		case `"`:
			f.refuse(source, "has a quote that is not closed")
		}
		if depth < 0 {
			break
		}
	}
	if depth != opens {
		f.refuse(source, "a brace or a # here would change the Corefile's blocks; write a block as a section with data")
	}
	f.text.WriteString(indent + text + "\n")
}

// sections writes a plugin once for each of its sections, by priority. Among equals, the default one comes first.
func (f *corefile) sections(indent, plugin string, sections *doc.Node) {
	known := map[string][]string{"hosts": {"file"}, "kubernetes": {"zone"}, "template": {"class", "type", "zone"}}
	arguments, rank := known[plugin], map[string]int{"default": -1}
	priority := func(name string) int {
		if number, err := strconv.Atoi(sections.Get(name, "priority").String()); err == nil {
			return number
		}
		f.refuse(sections.Get(name, "priority"), "expected a whole number")
		return math.MaxInt
	}
	order := func(a, b string) int { return cmp.Or(cmp.Compare(priority(a), priority(b)), rank[a]-rank[b]) }
	for _, name := range slices.SortedStableFunc(slices.Values(sections.Keys()), order) {
		section := sections.Get(name)
		if !f.enabled(section, append([]string{"priority", "enabled", "data"}, arguments...)) {
			continue
		}
		head, zones := plugin, []string{""}
		for _, key := range arguments {
			if words := f.words(section.Get(key)); plugin == "template" && key == "zone" && len(words) > 0 {
				zones = words
			} else {
				head = spaced(head, words...)
			}
		}
		for _, zone := range zones {
			f.block(indent, spaced(head, zone), section.Get("data"))
		}
	}
}

// enabled checks a section's shape, and reports whether it is to be written.
func (f *corefile) enabled(section *doc.Node, keys []string) bool {
	if !section.Is(doc.Map) {
		f.refuse(section, "expected a named section with the plugin's options under data, as in default: {data: {%s: ...}}",
			section.Key)
	}
	for key, value := range section.Fields() {
		if !slices.Contains(keys, key) {
			f.refuseKey(value, "a section of this plugin has only %s; its options go under data", strings.Join(keys, ", "))
		}
	}
	if data := section.Get("data"); !data.Is(doc.Map) && !data.Is(doc.Null) {
		f.refuse(data, "expected a map of the plugin's options")
	}
	enabled := section.Get("enabled")
	on, isSwitch := doc.ParseBool(enabled.String())
	if !isSwitch && enabled.String() != "0" && enabled.String() != "1" {
		f.refuse(enabled, "expected true or false")
	}
	return enabled == nil || on || enabled.Text == "1"
}

// words returns a scalar or a list's items, none of which may end the line.
func (f *corefile) words(value *doc.Node) []string {
	for _, word := range append([]*doc.Node{value}, value.List()...) {
		if word.Is(doc.Map) || word != value && !word.IsScalar() || strings.ContainsAny(word.String(), "\r\n") {
			f.refuse(word, "expected text on one line")
		}
	}
	return value.Strings()
}

func spaced(first string, rest ...string) string {
	return strings.TrimRight(first+" "+strings.Join(rest, " "), " ")
}

package schema

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"installer/internal/diag"
	"installer/internal/doc"
)

// Problem is something wrong with a value, or with the key that it stands under.
type Problem struct {
	Node    *doc.Node
	AtKey   bool
	Message string
	Warning bool
	// Generated says that the broken rule is that of one of upstream's fields, which the installer only passes on.
	Generated bool
}

// Validate judges a shaped inventory whose templates are rendered.
func Validate(root *doc.Node) []Problem {
	v := validation{root: root}
	v.judge(root, Root())
	v.inspect(root, Root())
	return v.problems
}

type validation struct {
	root     *doc.Node
	problems []Problem
}

// judge applies a rule, but for the generated fields in it.
func (v *validation) judge(n *doc.Node, rule Rule) {
	var failure *jsonschema.ValidationError
	if errors.As(rule.compiledFor(n).Validate(n.Value()), &failure) {
		v.explain(failure, n, rule)
	}
}

func (v *validation) report(n *doc.Node, format string, args ...any) {
	v.problems = append(v.problems, Problem{Node: n, Message: fmt.Sprintf(format, args...)})
}

func (v *validation) reportKey(n *doc.Node, message string) {
	v.problems = append(v.problems, Problem{Node: n, AtKey: true, Message: message})
}

// find follows one of the validator's pointers to a value, its rule and the rule of what holds it.
func find(pointer string, top *doc.Node, topRule Rule) (n *doc.Node, rule, holder Rule) {
	n, rule = top, topRule
	for _, step := range strings.Split(pointer, "/")[1:] {
		step, _ = url.PathUnescape(step)
		holder = rule
		if index, err := strconv.Atoi(step); err == nil && n.Is(doc.List) {
			n, rule = n.Item(index), rule.Item()
		} else {
			step = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
			n, rule = n.Get(step), rule.Key(step)
		}
	}
	return n, rule, holder
}

// explain puts the validator's findings in a user's words.
func (v *validation) explain(failure *jsonschema.ValidationError, top *doc.Node, topRule Rule) {
	for _, cause := range failure.Causes {
		v.explain(cause, top, topRule)
	}
	if len(failure.Causes) > 0 {
		return
	}
	n, rule, holder := find(failure.InstanceLocation, top, topRule)
	first := len(v.problems)
	v.explainKeyword(failure, n, rule, holder)
	for i := range v.problems[first:] {
		v.problems[first+i].Generated = rule.generated()
	}
}

func (v *validation) explainKeyword(failure *jsonschema.ValidationError, n *doc.Node, rule, holder Rule) {
	switch keyword := path.Base(failure.KeywordLocation); {
	case strings.HasSuffix(failure.KeywordLocation, "/propertyNames/pattern"):
		v.reportKey(n, "expected "+holder.node.Get("propertyNames", "patternErrorMessage").String())
	case keyword == "type":
		v.report(n, "%s", rule.wrongKind(n))
	case keyword == "additionalProperties":
		v.unknownKeys(n, rule)
	case keyword == "required":
		v.missingKeys(n, rule)
	case keyword == "enum":
		v.report(n, "%s", rule.unknownValue(n))
	case keyword == "pattern":
		v.report(n, "%s", rule.mismatch(n))
	case keyword == "minimum":
		v.report(n, "must be at least %s, not %s", rule.text(keyword), n.Shown())
	case keyword == "maximum":
		v.report(n, "must be at most %s, not %s", rule.text(keyword), n.Shown())
	case keyword == "maxLength":
		v.report(n, "must be at most %s characters long, not %d", rule.text(keyword), utf8.RuneCountInString(n.Text))
	case keyword == "minItems" && len(n.Items) == 0:
		v.report(n, "needs at least one item")
	case keyword == "uniqueItems":
		v.report(n, "lists the same item twice")
	default:
		v.report(n, "%s", failure.Message)
	}
}

func (v *validation) unknownKeys(n *doc.Node, rule Rule) {
	for key, value := range n.Fields() {
		if name, _, glued := strings.Cut(key, ":"); glued { // what follows the colon may be a password
			v.report(&doc.Node{At: value.KeyAt, Parent: n, Key: name}, "a colon needs a space after it")
		} else if rule.Key(key).node == nil && !strings.ContainsFunc(key, isControl) {
			v.reportKey(value, rule.unknownKey(key))
		}
	}
}

func (v *validation) missingKeys(n *doc.Node, rule Rule) {
	for _, key := range rule.node.Get("required").Strings() {
		misspelt := func(other string) bool {
			return strings.HasPrefix(other, key+":") || rule.Key(other).node == nil && diag.Closest(other, rule.Keys()) == key
		}
		if n.Get(key) == nil && !slices.ContainsFunc(n.Keys(), misspelt) {
			v.reportKey(n, fmt.Sprintf("the key %q is missing", key))
		}
	}
}

// inspect finds what JSON Schema does not say: control characters, groups, and upstream's fields.
func (v *validation) inspect(n *doc.Node, rule Rule) {
	if n.Is(doc.String) && rule.Kind() == doc.String {
		v.inspectText(n, rule)
	}
	for _, item := range n.Items {
		v.inspect(item, rule.Item())
	}
	for key, value := range n.Fields() {
		inner := rule.Key(key)
		switch {
		case rule.closed() && strings.Contains(key, ":"): // explain has reported it, without what follows the colon
			continue
		case strings.ContainsFunc(key, isControl):
			v.reportKey(value, "a key cannot hold a line end or a control character")
		case inner.generatedField() && !inner.Unset(value): // such a zero is a template's, or overrides another section
			v.judge(value, inner)
		case rule.lacksField(key):
			v.problems = append(v.problems, Problem{Node: value, AtKey: true, Message: rule.unknownField(key), Warning: true})
		}
		v.inspect(value, inner)
	}
}

// groupTitle names the only choices that come from the inventory, and not from the schema.
const groupTitle = "role or pool"

func (v *validation) inspectText(n *doc.Node, rule Rule) {
	at := strings.IndexFunc(n.Text, isControl)
	switch {
	case rule.has("x-group"):
		group, pools := Rule{rule.node.Get("x-group").Copy()}, v.root.Get("pools").Keys()
		names := slices.Concat(group.node.Get("enum").Strings(), pools)
		if len(pools) > 0 {
			group.node.Set("title", doc.New(groupTitle, ""))
			group.node.Set("enum", doc.New(names, ""))
		}
		if !slices.Contains(names, n.Text) {
			v.report(n, "%s", group.unknownValue(n))
		}
	case at < 0 || rule.has("x-text") || rule.has("enum"):
	case !rule.has("pattern") || rule.pattern().MatchString(n.Text):
		v.problems = append(v.problems, Problem{Node: n, Message: controlMessage(n.Text[at:]), Generated: rule.generated()})
	}
}

func isControl(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }

func controlMessage(from string) string {
	if from[0] == '\n' || from[0] == '\r' {
		return "must be one line; after | or >, add a dash to drop the final line end"
	}
	return fmt.Sprintf("holds the control character %U; remove it", []rune(from)[0])
}

func (r Rule) pattern() *regexp.Regexp { return regexp.MustCompile(r.text("pattern")) }

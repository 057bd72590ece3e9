package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"installer/internal/diag"
	"installer/internal/doc"
)

// Problem is something wrong with a value, or with the key that it stands under.
type Problem struct {
	Node    *doc.Node
	AtKey   bool
	Message string
	Warning bool
}

// Validate judges a shaped inventory whose templates are rendered. It reads the rules as they stand, since compiling
// them for a general validator takes longer than all the rest of loading a file.
func Validate(root *doc.Node) []Problem {
	v := newValidation()
	v.judge(root, Root())
	return v.problems
}

type validation struct {
	patterns map[string]*regexp.Regexp
	problems []Problem
}

func newValidation() *validation { return &validation{patterns: map[string]*regexp.Regexp{}} }

func (v *validation) report(n *doc.Node, format string, args ...any) {
	v.problems = append(v.problems, Problem{Node: n, Message: fmt.Sprintf(format, args...)})
}

func (v *validation) reportKey(n *doc.Node, message string) {
	v.problems = append(v.problems, Problem{Node: n, AtKey: true, Message: message})
}

func (v *validation) matches(text string, rule Rule) bool {
	pattern := rule.text("pattern")
	if v.patterns[pattern] == nil {
		v.patterns[pattern] = rule.pattern()
	}
	return v.patterns[pattern].MatchString(text)
}

func (v *validation) judge(n *doc.Node, rule Rule) {
	if !rule.takes(n.Kind) {
		v.report(n, "%s", rule.wrongKind(n))
		return
	}
	if allowed := rule.node.Get("enum"); allowed != nil && !slices.ContainsFunc(allowed.Items, func(item *doc.Node) bool { return item.Value() == n.Value() }) {
		v.report(n, "%s", rule.unknownValue(n))
	}
	switch n.Kind {
	case doc.String:
		v.judgeText(n, rule)
	case doc.Int, doc.Float:
		v.judgeNumber(n, rule)
	case doc.List:
		v.judgeList(n, rule)
	case doc.Map:
		v.requireKeys(n, rule)
		for key, value := range n.Fields() {
			v.judgeKey(n, key, rule)
			v.judge(value, rule.Key(key))
		}
	}
}

func (v *validation) judgeText(n *doc.Node, rule Rule) {
	if length := utf8.RuneCountInString(n.Text); rule.has("maxLength") && float64(length) > number(rule.node.Get("maxLength")) {
		v.report(n, "must be at most %s characters long, not %d", rule.text("maxLength"), length)
	}
	if !v.matches(n.Text, rule) {
		v.report(n, "%s", rule.mismatch(n))
	} else if at := strings.IndexFunc(n.Text, isControl); at >= 0 && rule.Kind() == doc.String && !rule.has("x-text") && !rule.has("enum") {
		v.report(n, "%s", controlMessage(n.Text[at:]))
	}
}

func (v *validation) judgeNumber(n *doc.Node, rule Rule) {
	if least := rule.node.Get("minimum"); least != nil && number(n) < number(least) {
		v.report(n, "must be at least %s, not %s", least, n.Text)
	}
	if most := rule.node.Get("maximum"); most != nil && number(n) > number(most) {
		v.report(n, "must be at most %s, not %s", most, n.Text)
	}
}

func (v *validation) judgeList(n *doc.Node, rule Rule) {
	if len(n.Items) == 0 && rule.has("minItems") {
		v.report(n, "needs at least one item")
	}
	if rule.has("uniqueItems") {
		distinct := map[string]bool{}
		for _, item := range n.Items {
			distinct[fmt.Sprintf("%#v", item.Value())] = true
		}
		if len(distinct) < len(n.Items) {
			v.report(n, "lists the same item twice")
		}
	}
	for _, item := range n.Items {
		v.judge(item, rule.Item())
	}
}

func (v *validation) requireKeys(n *doc.Node, rule Rule) {
	for _, key := range rule.node.Get("required").Strings() {
		misspelt := func(other string) bool {
			return strings.HasPrefix(other, key+":") || rule.Key(other).node == nil && diag.Closest(other, rule.Keys()) == key
		}
		if n.Get(key) == nil && !slices.ContainsFunc(n.Keys(), misspelt) {
			v.reportKey(n, fmt.Sprintf("the key %q is missing", key))
		}
	}
}

func (v *validation) judgeKey(n *doc.Node, key string, rule Rule) {
	value := n.Get(key)
	if names := (Rule{rule.node.Get("propertyNames")}); !v.matches(key, names) {
		v.reportKey(value, "expected "+names.text("patternErrorMessage"))
	}
	switch name, _, glued := strings.Cut(key, ":"); {
	case rule.closed() && glued: // what follows the colon may be a password
		v.report(&doc.Node{At: value.KeyAt, Parent: n, Key: name}, "a colon needs a space after it")
	case strings.ContainsFunc(key, isControl):
		v.reportKey(value, "a key cannot hold a line end or a control character")
	case rule.Key(key).node != nil:
	case rule.closed():
		v.reportKey(value, rule.unknownKey(key))
	case rule.has("x-fields"):
		message := "not a field that this installer knows, so it is passed on unchecked" + diag.Suggest(key, rule.Keys())
		v.problems = append(v.problems, Problem{Node: value, AtKey: true, Message: message, Warning: true})
	}
}

func (r Rule) takes(kind doc.Kind) bool {
	kinds := r.node.Get("type").Strings()
	return kinds == nil || slices.Contains(kinds, string(kind)) || kind == doc.Int && slices.Contains(kinds, string(doc.Float))
}

func number(n *doc.Node) float64 {
	if whole, ok := n.Value().(int); ok {
		return float64(whole)
	}
	fraction, _ := n.Value().(float64)
	return fraction
}

func isControl(r rune) bool { return unicode.IsControl(r) || r == '\u2028' || r == '\u2029' }

func controlMessage(from string) string {
	if from[0] == '\n' || from[0] == '\r' {
		return "must be one line; after | or >, add a dash to drop the final line end"
	}
	return fmt.Sprintf("holds the control character %U; remove it", []rune(from)[0])
}

func (r Rule) pattern() *regexp.Regexp { return regexp.MustCompile(r.text("pattern")) }

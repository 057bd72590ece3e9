package schema

import (
	"slices"
	"strings"
	"testing"

	"installer/internal/doc"
)

// eachRule visits a rule and all that it holds.
func eachRule(rule Rule, visit func(Rule)) {
	if !rule.node.Is(doc.Map) {
		return
	}
	visit(rule)
	for _, property := range rule.node.Get("properties").Fields() {
		eachRule(Rule{property}, visit)
	}
	eachRule(rule.Item(), visit)
	eachRule(Rule{rule.node.Get("additionalProperties")}, visit)
}

func TestRulesUseOnlyKeywordsThatHaveMessages(t *testing.T) {
	explained := strings.Fields(`type enum pattern maxLength minimum maximum items minItems uniqueItems properties
		additionalProperties propertyNames required $schema title description default examples patternErrorMessage writeOnly`)
	eachRule(Root(), func(rule Rule) {
		for keyword, value := range rule.node.Fields() {
			if !slices.Contains(explained, keyword) && !strings.HasPrefix(keyword, "x-") {
				t.Errorf("Validate has no message for %s: %s", value.Path(), value)
			}
		}
	})
}

// The validator names a place by an escaped pointer, which must lead back to the value whatever its key holds.
func TestAProblemIsFoundUnderAnyKey(t *testing.T) {
	for _, key := range []string{"a", "a/b", "a~1b", "100%", "%2F", "0", "a b", "é", "a#b?c", "a+b"} {
		root, _ := doc.Parse([]byte("cluster_name: a\nnodes: [{internal_address: 10.0.0.1, roles: [worker], labels: {}}]"))
		value := doc.New([]string{"x"}, "")
		root.Get("nodes").Item(0).Get("labels").Set(key, value)
		problems := Validate(root)
		if len(problems) == 0 || slices.ContainsFunc(problems, func(p Problem) bool { return p.Node != value }) {
			t.Errorf("%q: got %v", key, problems)
		}
	}
}

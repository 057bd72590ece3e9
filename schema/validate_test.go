package schema

import (
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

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

func TestRulesUseOnlyKeywordsThatAreHonoured(t *testing.T) {
	honoured := strings.Fields(`type enum pattern maxLength minimum maximum items minItems uniqueItems properties additionalProperties
		propertyNames required $schema title description default examples patternErrorMessage writeOnly`)
	eachRule(Root(), func(rule Rule) {
		for keyword, value := range rule.node.Fields() {
			if !slices.Contains(honoured, keyword) && !strings.HasPrefix(keyword, "x-") || keyword == "minItems" && value.Text != "1" {
				t.Errorf("Validate does not know %s: %s", value.Path(), value)
			}
		}
	})
}

func TestValidateAgreesWithAGeneralValidator(t *testing.T) {
	samples, _ := doc.Parse([]byte(`[null, true, -1, 0, 1, 2, 65535, 65536, 3000000000, 0.5, "", a, A_, /a, 10s, 10.0.0.1, "http://a", worker, ` +
		strings.Repeat("a.", 127) + `a, [], [1], [a], [worker, worker], [{}], {}, {a: a}, {"?": a}, {/a: {}}, {name: a}, {install: true}]`))
	seen, v := map[string]bool{}, newValidation()
	eachRule(Root(), func(rule Rule) {
		text, _ := rule.node.MarshalJSON()
		if seen[string(text)] {
			return
		}
		seen[string(text)] = true
		general := jsonschema.MustCompileString("embedded:///rule.json", string(text))
		for _, sample := range slices.Concat(samples.Items, rule.node.Get("enum").List()) {
			v.problems = nil
			v.judge(sample, rule)
			refused := slices.ContainsFunc(v.problems, func(p Problem) bool { return !p.Warning })
			if err := general.Validate(sample.Value()); refused != (err != nil) {
				t.Errorf("%s, given %v: we find %v, and the other %v", rule.node.Path(), sample.Value(), v.problems, err)
			}
		}
	})
}

package report

import (
	"strings"
	"testing"

	"installer/internal/engine"
)

func TestAPlanHidesSecretsThatTheInventoryDoesNotHold(t *testing.T) {
	for _, text := range []string{
		`spec.containers[db].env[DB_PASSWORD].value: "HIDDEN"`,
		"env:\n- name: API_TOKEN\n  value: HIDDEN\n",
		"data.settings: |\n  secretAccessKey = HIDDEN\n",
		`data.url: "postgres://app:HIDDEN@db/app"`,
		"enrol --token HIDDEN",
	} {
		result := samplePlan()
		result.Steps = result.Steps[:1]
		result.Steps[0].Changes = []engine.Change{{Kind: "object", Name: "app", Before: text, After: strings.Replace(text, "HIDDEN", "HIDDEN2", 1)}}
		var out strings.Builder
		must(0, Plan(&out, result, strings.Clone))
		must(0, RunJSON(&out, result, nil, strings.Clone))
		if got := out.String(); strings.Contains(got, "HIDDEN") || !strings.Contains(got, "a secret value changes") {
			t.Errorf("%q is planned as\n%s", text, got)
		}
	}
}

package report_test

import (
	"strings"
	"testing"

	"installer/internal/engine"
	"installer/internal/report"
)

func TestAPlanMarksCanariesAndGates(t *testing.T) {
	step := func(host string, canary bool) *engine.StepResult {
		change := engine.Change{Kind: "service", Name: "kubelet", Canary: canary, Gates: []string{"probe hunter2", "probe hunter2"}}
		return &engine.StepResult{Name: "kubelet", Host: host, Outcome: engine.Differs, Changes: []engine.Change{change}}
	}
	result := &engine.Result{Planned: true, Steps: []*engine.StepResult{step("w1", true), step("w2", false), step("w3", false)}}
	redact := strings.NewReplacer("hunter2", "***").Replace
	var text, document strings.Builder
	const want = "w1:\n  ~ service kubelet\n  canary: goes before the rest of its pool\n  gate: probe ***\n\nw2, w3:\n  ~ service kubelet\n  gate: probe ***\n\n"
	if err := report.Plan(&text, result, redact); err != nil || !strings.HasPrefix(text.String(), want) {
		t.Errorf("got %v and\n%s", err, &text)
	}
	if err := report.RunJSON(&document, result, nil, redact); err != nil || strings.Contains(document.String(), "hunter2") {
		t.Errorf("got %v and\n%s", err, &document)
	}
}

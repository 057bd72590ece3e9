package report

import (
	"encoding/json"
	"io"

	"installer/internal/engine"
)

// documentVersion changes only when a reader of older documents would misread newer ones.
const documentVersion = 1

type document struct {
	Version int        `json:"version"`
	Kind    string     `json:"kind"`
	Cluster string     `json:"cluster,omitempty"`
	Differs bool       `json:"differs"`
	Seconds float64    `json:"seconds"`
	Summary summary    `json:"summary"`
	Steps   []stepJSON `json:"steps"`
	*Access
}

type stepJSON struct {
	Name    string          `json:"name"`
	Host    string          `json:"host,omitempty"`
	Outcome engine.Outcome  `json:"outcome"`
	Seconds float64         `json:"seconds"`
	Changes []engine.Change `json:"changes,omitempty"`
	Error   string          `json:"error,omitempty"`
}

// RunJSON writes a plan, or a finished run, as one versioned JSON document, with the fields of access if that is
// not nil. redact masks secrets.
func RunJSON(w io.Writer, result *engine.Result, access *Access, redact func(string) string) error {
	doc := document{
		Version: documentVersion, Kind: "run", Cluster: result.Subject, Differs: result.Differs(), Access: access,
		Seconds: result.End.Sub(result.Start).Seconds(), Summary: summarize(result), Steps: []stepJSON{},
	}
	doc.Summary.Losses = redactAll(doc.Summary.Losses, redact)
	if result.Planned {
		doc.Kind = "plan"
	}
	for _, step := range result.Steps {
		entry := stepJSON{Name: step.Name, Host: step.Host, Outcome: step.Outcome, Seconds: step.Took().Seconds()}
		for _, c := range engine.Visible(step.Changes) {
			c.Op, c.Name, c.Summary = c.Operation(), redact(c.Name), redact(c.Summary)
			c.Script, c.Losses = redact(c.Script), redactAll(c.Losses, redact)
			c.Gates = redactAll(c.Gates, redact)
			c.Before, c.After = masked(c, redact)
			entry.Changes = append(entry.Changes, c)
		}
		if len(entry.Changes) == 0 && (step.Outcome == engine.Differs || step.Outcome == engine.Changed) {
			entry.Outcome = engine.Satisfied
		}
		if step.Err != nil {
			entry.Error = redact(step.Err.Error())
		}
		doc.Steps = append(doc.Steps, entry)
	}
	return JSON(w, doc)
}

func redactAll(texts []string, redact func(string) string) []string {
	redacted := make([]string, len(texts))
	for i, text := range texts {
		redacted[i] = redact(text)
	}
	return redacted
}

// JSON writes a command's result as one indented document.
func JSON(w io.Writer, result any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

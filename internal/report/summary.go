package report

import (
	"fmt"
	"slices"
	"strings"

	"installer/internal/engine"
)

// summary counts a result. Restarted and Drained name hosts.
type summary struct {
	Changes   int      `json:"changes"`
	Deletions int      `json:"deletions"`
	Hosts     int      `json:"hosts"`
	Restarted []string `json:"restarted"`
	Drained   []string `json:"drained"`
	EmptyDirs int      `json:"empty_dirs"`
	PausesAPI bool     `json:"pauses_api"`
	Losses    []string `json:"losses"`
	Pending   int      `json:"pending"`
	Failed    int      `json:"failed"`
	Skipped   int      `json:"skipped"`
}

// counted returns the changes that a step would make or has made. Those of a failed step may or may not be in place.
func counted(step *engine.StepResult) []engine.Change {
	if step.Outcome == engine.Failed {
		return nil
	}
	return engine.Visible(step.Changes)
}

func summarize(result *engine.Result) summary {
	s := summary{Restarted: []string{}, Drained: []string{}, Losses: []string{}}
	var changed []string
	for _, step := range result.Steps {
		switch step.Outcome {
		case engine.Pending:
			s.Pending++
		case engine.Failed:
			s.Failed++
		case engine.Skipped:
			s.Skipped++
		}
		addHost := func(hosts *[]string, applies bool) {
			if applies && step.Host != "" && !slices.Contains(*hosts, step.Host) {
				*hosts = append(*hosts, step.Host)
			}
		}
		for _, change := range counted(step) {
			s.Changes++
			if change.Operation() == engine.Delete {
				s.Deletions++
			}
			s.EmptyDirs += change.EmptyDirs
			s.PausesAPI = s.PausesAPI || change.PausesAPI
			s.Losses = append(s.Losses, change.Losses...)
			addHost(&changed, true)
			addHost(&s.Restarted, len(change.Restarts) > 0)
			addHost(&s.Drained, change.Drains)
		}
	}
	s.Hosts = len(changed)
	return s
}

// warnings are what the operator must know before saying yes.
func (s summary) warnings() []string {
	var lines []string
	if s.PausesAPI {
		lines = append(lines, "The API will pause while this runs.")
	}
	if s.EmptyDirs > 0 {
		lines = append(lines, "The drains end the emptyDir volumes of "+count(s.EmptyDirs, "pod")+".")
	}
	for _, loss := range s.Losses {
		lines = append(lines, "Data loss: "+loss+".")
	}
	return lines
}

func (s summary) sentence(planned bool) string {
	if s.Changes+s.Pending+s.Failed+s.Skipped == 0 {
		return "No changes."
	}
	parts := []string{count(s.Changes, "change")}
	if s.Hosts > 0 {
		parts[0] += " on " + count(s.Hosts, "host")
	}
	if planned {
		parts = append(parts, fmt.Sprintf("%d to delete", s.Deletions))
	}
	add := func(n int, before, noun, after string) {
		if n > 0 {
			parts = append(parts, before+count(n, noun)+after)
		}
	}
	add(len(s.Restarted), "restarts on ", "host", "")
	add(len(s.Drained), "", "node", " drained")
	add(s.Pending, "", "step", " not yet known")
	add(s.Failed, "", "step", " failed")
	add(s.Skipped, "", "step", " skipped")
	if planned {
		return "Plan: " + strings.Join(parts, ", ") + "."
	}
	return "Result: " + strings.Join(parts, ", ") + "."
}

package preflight

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Finding is something wrong and what to do about it.
type Finding struct {
	Host    string `json:"host,omitempty"` // empty if it concerns the whole cluster
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

func (f Finding) String() string {
	text := f.Message
	if f.Host != "" {
		text = f.Host + ": " + text
	}
	if f.Fix != "" {
		text += "\n  fix: " + f.Fix
	}
	return text
}

// Report is what checks found. Problems stop a run, and warnings do not.
type Report struct {
	Problems []Finding `json:"problems"`
	Warnings []Finding `json:"warnings"`
}

// Problem adds a problem.
func (r *Report) Problem(host, message, fix string) {
	r.Problems = append(r.Problems, Finding{host, message, fix})
}

// Warning adds a warning.
func (r *Report) Warning(host, message, fix string) {
	r.Warnings = append(r.Warnings, Finding{host, message, fix})
}

// Merge adds the findings of another report.
func (r *Report) Merge(other Report) {
	r.Problems = append(r.Problems, other.Problems...)
	r.Warnings = append(r.Warnings, other.Warnings...)
}

// Err returns all the problems as one error, or nil if there are none.
func (r Report) Err() error {
	problems := Group(r.Problems)
	if len(problems) == 0 {
		return nil
	}
	var text strings.Builder
	fmt.Fprintf(&text, "preflight found %d problem", len(problems))
	if len(problems) > 1 {
		text.WriteString("s")
	}
	text.WriteString(":")
	for _, problem := range problems {
		text.WriteString(strings.ReplaceAll("\n"+problem.String(), "\n", "\n  "))
	}
	return errors.New(text.String())
}

// Group merges findings that differ only in their host into one whose Host lists them all.
func Group(findings []Finding) []Finding {
	var grouped []Finding
	hosts := map[Finding][]string{}
	for _, finding := range findings {
		key := Finding{Message: finding.Message, Fix: finding.Fix}
		names, seen := hosts[key]
		if !seen {
			grouped = append(grouped, key)
		}
		if finding.Host != "" && !slices.Contains(names, finding.Host) {
			names = append(names, finding.Host)
		}
		hosts[key] = names
	}
	for i, key := range grouped {
		grouped[i].Host = strings.Join(hosts[key], ", ")
	}
	return grouped
}

// add is Problem or Warning.
func (r *Report) add(fatal bool, host, message, fix string) {
	if fatal {
		r.Problem(host, message, fix)
	} else {
		r.Warning(host, message, fix)
	}
}

// run adds a check's findings. If the run itself may cure them, its problems are only warnings.
func (r *Report) run(fixable bool, check func(*Report)) {
	var found Report
	if check(&found); fixable {
		found = Report{Warnings: append(found.Warnings, found.Problems...)}
	}
	r.Merge(found)
}

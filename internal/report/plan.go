package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"installer/internal/engine"
	"installer/internal/secret"
)

// hostPlan is the text for one host, or for several that would change alike.
type hostPlan struct {
	hosts    []string
	lines    []string
	restarts []string
	gates    []string
	drained  bool
	canary   bool
}

// planWriter turns changes into lines that are masked, safe for a terminal and, on one, coloured.
type planWriter struct {
	redact func(string) string
	colour bool
}

// Plan prints what a plan would change, or what a run has changed: diffs per host, with hosts that change alike
// grouped, what restarts and is drained, and a summary. redact masks secrets.
func Plan(w io.Writer, result *engine.Result, redact func(string) string) error {
	p := planWriter{redact: redact, colour: colourful(w)}
	var out strings.Builder
	if result.Subject != "" {
		fmt.Fprintf(&out, "%s\n\n", p.line(bold, "Cluster "+result.Subject))
	}
	for _, group := range groupAlike(p.byHost(result)) {
		title := cmp.Or(strings.Join(group.hosts, ", "), "cluster")
		fmt.Fprintf(&out, "%s\n  %s\n\n", p.line(bold, title+":"), strings.Join(group.lines, "\n  "))
	}
	total := summarize(result)
	for _, warning := range total.warnings() {
		out.WriteString(p.line(yellow, redact(warning)) + "\n")
	}
	out.WriteString(total.sentence(result.Planned) + "\n")
	_, err := io.WriteString(w, out.String())
	return err
}

func (p planWriter) byHost(result *engine.Result) []*hostPlan {
	var plans []*hostPlan
	byHost := map[string]*hostPlan{}
	for _, name := range result.Hosts {
		byHost[name] = &hostPlan{hosts: []string{name}}
		plans = append(plans, byHost[name])
	}
	for _, step := range result.Steps {
		if byHost[step.Host] == nil {
			byHost[step.Host] = &hostPlan{hosts: []string{step.Host}}
			plans = append(plans, byHost[step.Host])
		}
		plan := byHost[step.Host]
		switch step.Outcome {
		case engine.Pending:
			plan.lines = append(plan.lines, p.line(plain, "? "+step.Name+": depends on changes not made yet"))
		case engine.Failed:
			cause, _, _ := strings.Cut(p.redact(step.Err.Error()), "\n")
			plan.lines = append(plan.lines, p.line(red, "! "+step.Name+": "+cause))
		}
		for _, change := range counted(step) {
			plan.lines = append(append(plan.lines, p.change(change)...), p.script(change)...)
			plan.drained = plan.drained || change.Drains
			plan.canary = plan.canary || change.Canary
			plan.restarts = append(plan.restarts, change.Restarts...)
			plan.gates = append(plan.gates, change.Gates...)
		}
	}
	for _, plan := range plans {
		for _, mark := range plan.marks() {
			plan.lines = append(plan.lines, p.line(yellow, oneLine(p.redact(mark))))
		}
	}
	return plans
}

// marks say how the changes reach the host.
func (h *hostPlan) marks() (marks []string) {
	if slices.Sort(h.restarts); len(h.restarts) > 0 {
		marks = append(marks, "restarts: "+strings.Join(slices.Compact(h.restarts), ", "))
	}
	if h.drained {
		marks = append(marks, "drains the node first")
	}
	if h.canary {
		marks = append(marks, "canary: goes before the rest of its pool")
	}
	for i, gate := range h.gates {
		if !slices.Contains(h.gates[:i], gate) {
			marks = append(marks, "gate: "+gate)
		}
	}
	return marks
}

// Notes prints what a reviewer must know besides the plan.
func Notes(w io.Writer, notes []string) error {
	for _, note := range notes {
		if _, err := fmt.Fprintln(w, yellow.paint(Printable(note), colourful(w))); err != nil {
			return err
		}
	}
	return nil
}

// groupAlike merges hosts whose text is the same, and drops those that have none.
func groupAlike(plans []*hostPlan) []*hostPlan {
	var groups []*hostPlan
	byText := map[string]*hostPlan{}
	for _, plan := range plans {
		text := strings.Join(plan.lines, "\n")
		switch {
		case text == "":
		case plan.hosts[0] == "":
			groups = append(groups, plan)
		case byText[text] == nil:
			byText[text], groups = plan, append(groups, plan)
		default:
			byText[text].hosts = append(byText[text].hosts, plan.hosts...)
		}
	}
	return groups
}

func (p planWriter) change(c engine.Change) []string {
	// Masking comes before the diff, whose hunks could cut a key off from the lines that mark it as one.
	before, after := masked(c, p.redact)
	title := located(p.redact(strings.TrimSpace(c.Kind+" "+c.Name)), oneLine(p.redact(c.Summary)))
	mark := map[engine.Op]string{engine.Add: "+ ", engine.Modify: "~ ", engine.Delete: "- "}[c.Operation()]
	switch {
	case c.Before == c.After:
		return []string{p.line(plain, mark+title)}
	case before == after:
		return []string{p.line(plain, mark+located(title, "a secret value changes"))}
	case strings.Contains(before+after, "\n"):
		return append([]string{p.line(plain, mark+title)}, p.diff(before, after)...)
	case before == "" || after == "":
		return []string{p.line(plain, mark+located(title, before+after))}
	}
	return []string{p.line(plain, mark+located(title, before+" -> "+after))}
}

// script returns every line of a command that the change runs.
func (p planWriter) script(c engine.Change) []string {
	var lines []string
	for line := range strings.Lines(p.redact(c.Script)) {
		lines = append(lines, "    | "+p.line(plain, strings.TrimSuffix(line, "\n")))
	}
	return lines
}

// masked returns both sides of a change. The inventory does not know an old password, or one in a chart's values file.
func masked(c engine.Change, redact func(string) string) (before, after string) {
	return secret.MaskSuspects(redact(c.Before)), secret.MaskSuspects(redact(c.After))
}

func (p planWriter) diff(before, after string) []string {
	const headerLines = 2
	lines := strings.Split(strings.TrimSuffix(udiff.Unified("before", "after", before, after), "\n"), "\n")[headerLines:]
	for i, line := range lines {
		look := plain
		if strings.HasPrefix(line, "+") {
			look = green
		} else if strings.HasPrefix(line, "-") {
			look = red
		}
		lines[i] = "    " + p.line(look, line)
	}
	return lines
}

func (p planWriter) line(look style, text string) string {
	return look.paint(Printable(text), p.colour)
}

package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"installer/internal/engine"
)

// traceEvent is an entry of the Trace Event Format. Times are in microseconds.
type traceEvent struct {
	Name     string            `json:"name"`
	Phase    string            `json:"ph"`
	Start    int64             `json:"ts"`
	Duration int64             `json:"dur"`
	Process  int               `json:"pid"`
	Thread   int               `json:"tid"`
	Args     map[string]string `json:"args"`
}

// Trace writes the run's timeline as JSON that Perfetto opens: a track for the critical path, then one for each host.
func Trace(w io.Writer, result *engine.Result) error {
	var events []traceEvent
	track := func(name string, steps []*engine.StepResult, process int) {
		title := map[string]string{"name": name}
		events = append(events, traceEvent{Name: "process_name", Phase: "M", Process: process, Args: title})
		// Slices of one thread must not overlap, so steps that did are put in lanes.
		var lanes []time.Time
		slices.SortStableFunc(steps, func(a, b *engine.StepResult) int { return a.Start.Compare(b.Start) })
		for _, step := range steps {
			lane := slices.IndexFunc(lanes, func(free time.Time) bool { return !free.After(step.Start) })
			if lane < 0 {
				lane, lanes = len(lanes), append(lanes, step.End)
			}
			lanes[lane] = step.End
			start := step.Start.Sub(result.Start).Microseconds()
			events = append(events, traceEvent{
				Name: step.Name, Phase: "X", Start: start, Duration: step.End.Sub(result.Start).Microseconds() - start,
				Process: process, Thread: lane + 1, Args: map[string]string{"host": step.Host, "outcome": string(step.Outcome)},
			})
		}
	}

	var hosts []string
	byHost := map[string][]*engine.StepResult{}
	for _, step := range result.Steps {
		if step.Start.IsZero() {
			continue
		}
		if byHost[step.Host] == nil {
			hosts = append(hosts, step.Host)
		}
		byHost[step.Host] = append(byHost[step.Host], step)
	}
	track("critical path", result.CriticalPath(), 1)
	for i, host := range hosts {
		track(cmp.Or(host, "cluster"), byHost[host], i+2)
	}
	return json.NewEncoder(w).Encode(map[string]any{"traceEvents": events, "displayTimeUnit": "ms"})
}

// CriticalPath prints the chain of steps that decided how long the run took.
func CriticalPath(w io.Writer, result *engine.Result) error {
	var out strings.Builder
	total := result.End.Sub(result.Start)
	fmt.Fprintf(&out, "Critical path, %s in all:\n%8s %8s %6s  %s\n", duration(total), "start", "took", "share", "step")
	for _, step := range result.CriticalPath() {
		share := 100 * float64(step.Took()) / float64(max(total, 1))
		fmt.Fprintf(&out, "%8s %8s %5.0f%%  %s\n",
			duration(step.Start.Sub(result.Start)), duration(step.Took()), share, located(step.Host, step.Name))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

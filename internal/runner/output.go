package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"installer/internal/engine"
	"installer/internal/report"
)

// Output is where and how plans and summaries are written.
type Output struct {
	Stdout, Stderr io.Writer
	JSON           bool
	// Subject names what the command works on.
	Subject string
	// Redact masks secrets.
	Redact func(string) string
	// TracePath, if set, gets a timeline of the run. LogPath, if set, is named after a failure.
	TracePath, LogPath string
	// Rerun, if set, says how to continue after a failure, where the same command cannot.
	Rerun string
}

// printPlan prints a plan as the command's result.
func (o Output) printPlan(procedure *Procedure, review *Review, notes []string) error {
	if !o.JSON {
		return o.writePlan(o.Stdout, procedure, review, notes)
	}
	var extras []any
	if procedure.Preview != nil {
		extras = append(extras, procedure.Preview(review.Result))
	}
	if len(notes) > 0 {
		extras = append(extras, map[string]any{"notes": notes})
	}
	if len(extras) == 0 {
		return report.RunJSON(o.Stdout, review.Result, nil, o.Redact)
	}
	var plan bytes.Buffer
	var document map[string]json.RawMessage
	err := errors.Join(report.RunJSON(&plan, review.Result, nil, o.Redact), json.Unmarshal(plan.Bytes(), &document))
	for _, extra := range extras {
		fields, failure := json.Marshal(extra)
		err = errors.Join(err, failure, json.Unmarshal(fields, &document))
	}
	if err != nil {
		return err
	}
	return report.JSON(o.Stdout, document)
}

func (o Output) writePlan(w io.Writer, procedure *Procedure, review *Review, notes []string) error {
	if procedure.Preview != nil {
		fmt.Fprintln(w, o.Redact(procedure.Preview(review.Result).String()))
	}
	return errors.Join(report.Plan(w, review.Result, o.Redact), report.Notes(w, notes))
}

func (o Output) summarise(result *engine.Result, access *report.Access, succeeded bool) error {
	var failures []error
	if o.TracePath != "" {
		var trace bytes.Buffer
		failures = append(failures, report.CriticalPath(o.Stderr, result), report.Trace(&trace, result),
			os.WriteFile(o.TracePath, trace.Bytes(), 0o644))
	}
	switch {
	case o.JSON:
		failures = append(failures, report.RunJSON(o.Stdout, result, access, o.Redact))
	case succeeded && !result.Differs():
		fmt.Fprintln(o.Stdout, "Nothing to change.")
	case succeeded:
		fmt.Fprintf(o.Stdout, "Done in %s.\n", result.End.Sub(result.Start).Round(time.Second))
	}
	if access != nil && !o.JSON {
		failures = append(failures, access.Write(o.Stdout))
	}
	return errors.Join(failures...)
}

func (o Output) advice(procedure *Procedure) string {
	rerun := ": it continues where this run stopped."
	if procedure.StartsOver {
		rerun = ". It starts over, and sets aside what the cluster has stored since."
	}
	advice := "Fix the cause, if there is one, and " + cmp.Or(o.Rerun, "run the same command again"+rerun)
	if o.LogPath != "" {
		advice += "\nLog: " + o.LogPath
	}
	return advice
}

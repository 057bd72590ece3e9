package remoteexec

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"installer/internal/report"
)

// Report is the result of a command on all its hosts.
type Report struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
	Cluster string `json:"cluster"`
	Command string `json:"command"`
	// Hosts are in the inventory's order.
	Hosts []Result `json:"hosts"`
}

// Result is the outcome on one host.
type Result struct {
	Host string `json:"host"`
	Outcome
}

// Outcome is how a command ended, and what it printed.
type Outcome struct {
	// ExitCode is nil if there is none, and Error then says why.
	ExitCode *int   `json:"exit_code"`
	Error    string `json:"error,omitempty"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	// StdoutDropped and StderrDropped count the bytes beyond the limit.
	StdoutDropped int64 `json:"stdout_truncated_bytes,omitempty"`
	StderrDropped int64 `json:"stderr_truncated_bytes,omitempty"`
}

func (o Outcome) err() error {
	switch {
	case o.ExitCode == nil:
		return errors.New(o.Error)
	case *o.ExitCode != 0:
		return fmt.Errorf("exit code %d", *o.ExitCode)
	}
	return nil
}

// Err returns an error if the command did not succeed on every host.
func (r *Report) Err() error {
	failed := 0
	for _, result := range r.Hosts {
		if result.err() != nil {
			failed++
		}
	}
	if failed == 0 {
		return nil
	}
	return fmt.Errorf("the command did not succeed on %d of %d hosts", failed, len(r.Hosts))
}

// group is the hosts that have the same outcome.
type group struct {
	Outcome
	hosts []string
}

// groups puts the failures last, where they stay on screen.
func (r *Report) groups() []*group {
	type key struct {
		Outcome
		ending string
	}
	var succeeded, failed []*group
	known := map[key]*group{}
	for _, result := range r.Hosts {
		k := key{result.Outcome, fmt.Sprint(result.err())}
		k.ExitCode = nil // a pointer would make every host differ
		if known[k] == nil {
			known[k] = &group{Outcome: result.Outcome}
			if result.err() == nil {
				succeeded = append(succeeded, known[k])
			} else {
				failed = append(failed, known[k])
			}
		}
		known[k].hosts = append(known[k].hosts, result.Host)
	}
	return append(succeeded, failed...)
}

// WriteText prints each distinct outcome once, under the names of its hosts.
func (r *Report) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, g := range r.groups() {
		heading := "== " + strings.Join(g.hosts, ", ")
		if err := g.err(); err != nil {
			heading += ": " + err.Error()
		}
		writeLines(out, heading, 0)
		writeLines(out, g.Stdout, g.StdoutDropped)
		if g.Stderr != "" {
			writeLines(out, "-- stderr", 0)
		}
		writeLines(out, g.Stderr, g.StderrDropped)
	}
	return out.Flush()
}

// writeLines leaves out control characters, so that a host cannot steer the terminal. Flush reports a failed write.
func writeLines(out *bufio.Writer, text string, dropped int64) {
	fmt.Fprint(out, report.Printable(text))
	if text != "" && !strings.HasSuffix(text, "\n") {
		fmt.Fprintln(out)
	}
	if dropped > 0 {
		fmt.Fprintf(out, "-- truncated: %d more bytes\n", dropped)
	}
}

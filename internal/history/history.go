// Package history keeps, in the cluster, a list of the runs that have changed it.
package history

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Result is how a run has ended.
type Result string

// The results. An Unfinished run was killed, or still goes on.
const (
	Succeeded  Result = "succeeded"
	Failed     Result = "failed"
	Unfinished Result = "unfinished"
)

// Run is one entry.
type Run struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Who     string    `json:"who"`
	// Command is the command's name, and Arguments those of its arguments that say what it did.
	Command   string `json:"command"`
	Arguments string `json:"arguments,omitempty"`
	// Nodes is the selector of a run that was limited to some.
	Nodes  string `json:"nodes,omitempty"`
	Result Result `json:"result"`
	// Kubernetes is the cluster's version after the run.
	Kubernetes string `json:"kubernetes_version"`
	Installer  string `json:"installer_version"`
	// Inventory is a keyed digest of the inventory's inputs.
	Inventory string `json:"inventory_digest"`
	Commit    string `json:"git_commit,omitempty"`
	Dirty     bool   `json:"git_dirty,omitempty"`
}

// commandLine is the command as it was typed, without the flags that are not kept.
func (r Run) commandLine() string {
	line := strings.TrimSpace(r.Command + " " + r.Arguments)
	if r.Nodes != "" {
		line += " --nodes " + r.Nodes
	}
	return line
}

func (r Run) commit() string {
	if r.Dirty {
		return short(r.Commit) + "-dirty"
	}
	return short(r.Commit)
}

func short(digest string) string { return fmt.Sprintf("%.12s", cmp.Or(digest, "-")) }

// List is the result of the history command. Its runs are oldest first.
type List struct {
	Version int    `json:"version"`
	Kind    string `json:"kind"`
	Cluster string `json:"cluster"`
	Runs    []Run  `json:"runs"`
}

// WriteText prints a table.
func (l List) WriteText(w io.Writer) error {
	if len(l.Runs) == 0 {
		_, err := fmt.Fprintln(w, "No runs are recorded.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STARTED\tWHO\tCOMMAND\tRESULT\tVERSION\tINVENTORY\tCOMMIT")
	for _, r := range l.Runs {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", r.Started.Format(time.RFC3339), r.Who, r.commandLine(),
			r.Result, cmp.Or(r.Kubernetes, "-"), short(r.Inventory), r.commit())
	}
	return table.Flush()
}

// replacement returns a warning if the inventory with a digest was applied, and another one after it.
func replacement(runs []Run, digest string) string {
	applied := slices.DeleteFunc(slices.Clone(runs), func(r Run) bool {
		return r.Result != Succeeded || r.Inventory == "" || r.Command != "apply" && r.Command != "install"
	})
	for i, ours := range slices.Backward(applied) {
		if ours.Inventory != digest {
			continue
		}
		if i == len(applied)-1 {
			break
		}
		last, commit := applied[len(applied)-1], ""
		if last.Commit != "" {
			commit = " from commit " + last.commit()
		}
		return fmt.Sprintf("This inventory was applied before, at %s, and then replaced: %s ran `%s` with another%s at %s. "+
			"Applying this one undoes that; see `installer history`.",
			ours.Started.Format(time.RFC3339), last.Who, last.commandLine(), commit, last.Started.Format(time.RFC3339))
	}
	return ""
}

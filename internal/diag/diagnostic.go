package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Diagnostic is a problem at a place in a file.
type Diagnostic struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Path    string `json:"path"`
	Message string `json:"message"`
	// Warning says that the file is usable all the same.
	Warning bool `json:"warning"`
}

// String returns file:line:col: path: message.
func (d Diagnostic) String() string {
	text := fmt.Sprintf("%s:%d:%d: ", d.File, d.Line, d.Column)
	if d.Path != "" {
		text += d.Path + ": "
	}
	if d.Warning {
		text += "warning: "
	}
	return text + d.Message
}

// List is the diagnostics of one inventory. As an error it prints one a line.
type List []Diagnostic

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, d := range l {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

// Sorted returns the list by file and line, saying each thing once for each place.
func (l List) Sorted() List {
	order := func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.Message, b.Message))
	}
	sorted := slices.SortedStableFunc(slices.Values(l), order)
	return slices.CompactFunc(sorted, func(a, b Diagnostic) bool { return order(a, b) == 0 })
}

// Err returns a refusal that wraps the sorted list, or nil if the list holds only warnings.
func (l List) Err() error {
	if slices.ContainsFunc(l, func(d Diagnostic) bool { return !d.Warning }) {
		return refusal{l.Sorted()}
	}
	return nil
}

package shelf

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"installer/internal/report"
)

// WriteText prints a table.
func (s *Shelf) WriteText(w io.Writer) error {
	if len(s.Backups) == 0 {
		_, err := fmt.Fprintln(w, "No backups were found.")
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tTIME\tCLUSTER ID\tVERSION\tSIZE\tWHERE")
	for _, b := range s.Backups {
		var places []string
		for _, stored := range b.Copies {
			places = append(places, stored.Place)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", report.Printable(b.Name), b.Time.UTC().Format(time.RFC3339),
			report.Printable(b.ID), report.Printable(b.Version), size(b.Bytes), strings.Join(places, ", "))
	}
	return table.Flush()
}

func size(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

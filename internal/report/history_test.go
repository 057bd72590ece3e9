package report

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestPruneSparesARunningLog(t *testing.T) {
	dir := t.TempDir()
	running, err := createLog(dir, "upgrade")
	if err != nil {
		t.Fatal(err)
	}
	defer running.file.Close()
	later := func(n int) string { return filepath.Join(dir, fmt.Sprintf("2999010%dT000000.000Z-1.jsonl", n)) }
	notes := filepath.Join(dir, "notes")
	for _, path := range []string{later(1), later(2), later(3), notes} {
		if err := os.WriteFile(path, []byte("{}\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := Prune(dir, 1, 2); err != nil {
		t.Fatal(err)
	}
	left, _ := filepath.Glob(filepath.Join(dir, "*"))
	if want := []string{running.file.Name(), later(2) + ".gz", later(3), notes}; !slices.Equal(left, want) {
		t.Errorf("left %q, want %q", left, want)
	}
}

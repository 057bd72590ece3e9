package importer

import (
	"strings"
	"testing"

	"installer/internal/history"
)

func TestAnInstallFromAnotherFileOutdatesTheCopy(t *testing.T) {
	for text, want := range map[string]bool{
		"install:a":                     false,
		"install:a install:a upgrade:b": false,
		"install:a install:b":           true,
		"install:a install:b apply:b":   false,
		"apply:a install:b install:a":   true,
	} {
		var runs []history.Run
		for run := range strings.FieldsSeq(text) {
			command, digest, _ := strings.Cut(run, ":")
			runs = append(runs, history.Run{Command: command, Inventory: digest})
		}
		if addedFromAnotherFile(runs) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}

// Package layers_test keeps the code in the shape that docs/architecture.md describes.
package layers_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	root = os.DirFS("../..")
	// unlayered are tests and what only tests import.
	unlayered = regexp.MustCompile(`^(tests|\.\w*)/|_test\.go$|test/[^/]+$|/testdata/`)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// rowOf returns a package's row in the table of packages, counted from the top, or -1.
func rowOf(table []string, folder string) int {
	return slices.IndexFunc(table, func(row string) bool {
		packages := strings.Split(row, "|")[1]
		return strings.Contains(packages, "`"+folder+"`") || strings.Contains(packages, "`"+path.Dir(folder)+"/*`")
	})
}

func TestAPackageImportsOnlyFromTheRowsBelow(t *testing.T) {
	_, page, _ := strings.Cut(string(must(fs.ReadFile(root, "docs/architecture.md"))), "| Packages | Job |\n")
	page, _, _ = strings.Cut(page, "\n\n")
	table := strings.Split(page, "\n")
	err := fs.WalkDir(root, ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".go" || unlayered.MatchString(file) {
			return err
		}
		folder := path.Dir(file)
		if rowOf(table, folder) < 0 {
			t.Errorf("%s is not in the table", folder)
		}
		for _, spec := range must(parser.ParseFile(token.NewFileSet(), file, must(fs.ReadFile(root, file)), parser.ImportsOnly)).Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "installer/")
			if ours && rowOf(table, imported) <= rowOf(table, folder) {
				t.Errorf("%s imports %s, which is not below it", file, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAProcedureIsShort(t *testing.T) {
	files := must(fs.Glob(root, "procedures/*.go"))
	if len(files) == 0 || len(files) > 20 {
		t.Errorf("procedures has %d files", len(files))
	}
	for _, file := range files {
		if lines := strings.Count(string(must(fs.ReadFile(root, file))), "\n"); lines > 150 {
			t.Errorf("%s has %d lines; a phase or a survey belongs in procedures/internal", file, lines)
		}
	}
}

// Package cli_test runs the built binary through the scripts in testdata.
package cli_test

import (
	"debug/buildinfo"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestScripts(t *testing.T) {
	bin := t.TempDir()
	build := exec.Command("go", "build", "-ldflags=-X main.version=v0.0.0-test -X main.fixedDay=2025-03-01", "-o", filepath.Join(bin, "installer"),
		"installer/cmd/installer")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Run("libraries", func(t *testing.T) { checkLibraries(t, filepath.Join(bin, "installer")) })
	// The test cache follows the files that this process looks at, and the build above is another process.
	for _, folder := range []string{"cmd", "enrichment", "internal", "procedures", "schema", "ssh"} {
		_ = filepath.Walk(filepath.Join("../..", folder), func(string, os.FileInfo, error) error { return nil })
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// checkLibraries holds the binary to the libraries that the product's specification names.
func checkLibraries(t *testing.T, binary string) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		t.Fatal(err)
	}
	// Helm brings in some of them too, so each must also be imported by the package that has the job.
	for library, user := range map[string]string{
		"gopkg.in/yaml.v3":                         "installer/internal/doc",
		"github.com/santhosh-tekuri/jsonschema/v5": "installer/schema",
		"golang.org/x/crypto/ssh":                  "installer/ssh",
		"github.com/pkg/sftp":                      "installer/ssh",
		"github.com/urfave/cli/v2":                 "installer/cmd/installer",
	} {
		provides := func(module *debug.Module) bool { return strings.HasPrefix(library+"/", module.Path+"/") }
		if !slices.ContainsFunc(info.Deps, provides) {
			t.Errorf("the binary does not link %s", library)
		}
		imports, err := exec.Command("go", "list", "-f", `{{join .Imports " "}}`, user).Output()
		if !slices.Contains(strings.Fields(string(imports)), library) {
			t.Errorf("%s does not import %s (%v)", user, library, err)
		}
	}
}

// exits runs a program and compares its exit code: exits 2 installer validate.
func exits(script *testscript.TestScript, _ bool, args []string) {
	code := 0
	var failure *exec.ExitError
	if err := script.Exec(args[1], args[2:]...); errors.As(err, &failure) {
		code = failure.ExitCode()
	} else {
		script.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		script.Fatalf("exit code %d, want %s", code, args[0])
	}
}

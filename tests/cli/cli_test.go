// Package cli_test runs the built binary through the scripts in testdata.
package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestScripts(t *testing.T) {
	bin := t.TempDir()
	build := exec.Command("go", "build", "-ldflags=-X main.version=v0.0.0-test", "-o", filepath.Join(bin, "installer"), "installer/cmd/installer")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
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

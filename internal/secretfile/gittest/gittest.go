// Package gittest asks the real git what it would commit.
package gittest

import (
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
)

// Tree is a work tree.
type Tree struct {
	Path string
	t    testing.TB
}

// New returns an empty work tree.
func New(t testing.TB) Tree { return In(t, t.TempDir()) }

// In makes a folder a work tree, or skips the test if git is not installed.
func In(t testing.TB, folder string) Tree {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	tree := Tree{folder, t}
	tree.git("init", "--quiet")
	return tree
}

// Staged runs `git add -A` and returns the paths that it stages, with spaces between them and without any .gitignore.
func (w Tree) Staged() string {
	w.t.Helper()
	w.git("add", "-A")
	return strings.Join(slices.DeleteFunc(strings.Split(w.git("ls-files", "-z"), "\x00"), func(name string) bool {
		return name == "" || path.Base(name) == ".gitignore"
	}), " ")
}

func (w Tree) git(args ...string) string {
	w.t.Helper()
	cmd := exec.CommandContext(w.t.Context(), "git", args...)
	cmd.Dir, cmd.Env = w.Path, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"} // nobody's own rules
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("git %s: %v\n%s", args[0], err, output)
	}
	return string(output)
}

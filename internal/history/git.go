package history

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"installer/internal/inventory"
)

// checkout returns the commit of the checkout that holds home, if git knows one. It is dirty if a tracked file has
// changed, or one of the inventory's files is not tracked there. Other untracked files, such as a saved plan,
// do not count.
func checkout(ctx context.Context, home string, files []inventory.Source) (commit string, dirty bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	git := func(args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "--literal-pathspecs"}, args...)...)
		cmd.Dir, cmd.WaitDelay = filepath.Dir(home), time.Second
		output, err := cmd.Output()
		return strings.TrimSpace(string(output)), err
	}
	commit, err := git("rev-parse", "--verify", "HEAD")
	if err != nil {
		return "", false
	}
	untracked := func(file inventory.Source) bool {
		path, _ := filepath.Abs(file.Name)
		path, err := filepath.EvalSymlinks(path)
		if file.Piped || err != nil {
			return true
		}
		listed, _ := git("ls-files", "--recurse-submodules", "--", path)
		return listed == ""
	}
	changes, err := git("status", "--porcelain", "--untracked-files=no")
	return commit, changes != "" || err != nil || slices.ContainsFunc(files, untracked)
}

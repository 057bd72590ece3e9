package history

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// checkout returns the commit that an inventory is from, if git knows one. It is dirty if a tracked file has changed,
// or the inventory is not tracked. Other untracked files, such as a saved plan, do not count.
func checkout(ctx context.Context, inventory string) (commit string, dirty bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	git := func(args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "--literal-pathspecs"}, args...)...)
		cmd.Dir, cmd.WaitDelay = filepath.Dir(inventory), time.Second
		output, err := cmd.Output()
		return strings.TrimSpace(string(output)), err
	}
	commit, err := git("rev-parse", "--verify", "HEAD")
	if err != nil {
		return "", false
	}
	tracked, _ := git("ls-files", "--", filepath.Base(inventory))
	changes, err := git("status", "--porcelain", "--untracked-files=no")
	return commit, tracked == "" || changes != "" || err != nil
}

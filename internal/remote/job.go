package remote

import (
	_ "embed"
	"net/url"
	"strings"
)

//go:embed job.sh
var jobScript string

// StopJob returns a command that ends a job's process group and forgets the job. There need not be one.
func StopJob(name string) Cmd { return JobAction("stop", name) }

// AwaitJob returns a command that waits until a job is not running, then forgets it.
// It prints "ok" if the job succeeded, "failed" if it failed or died, and nothing if there was none.
func AwaitJob(name string) Cmd { return JobAction("await", name) }

// JobAction returns a command for one of the actions in job.sh, from which a Conn builds Cmd.Job.
func JobAction(action, name string, args ...string) Cmd {
	folder := url.PathEscape(name)
	if rest, hidden := strings.CutPrefix(folder, "."); hidden {
		folder = "%2E" + rest
	}
	cmd := Script("job", jobScript, append([]string{action, folder}, args...)...)
	cmd.Name = action + " job " + name
	return cmd
}

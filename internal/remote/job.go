package remote

import (
	_ "embed"
	"net/url"
	"strings"
)

//go:embed job.sh
var jobScript string

// PluginJobs starts the name of each job that runs a plugin's commands.
const PluginJobs = "plugin-"

// StopJob returns a command that ends all of a job's processes and forgets the job. There need not be one.
func StopJob(name string) Cmd { return JobAction("stop", name) }

// StopJobs is StopJob for each job whose name starts with prefix, apart from spared.
// The prefix "NAME@" stands for the versions of a job, and so for plain NAME too.
func StopJobs(prefix, spared string) Cmd { return JobAction("stop-all", prefix, jobFolder(spared)) }

// AwaitJob returns a command that waits until a job is not running, then forgets it.
// It prints "ok" if the job succeeded, "failed" if it failed or died, and nothing if there was none.
func AwaitJob(name string) Cmd { return JobAction("await", name) }

// JobAction returns a command for one of the actions in job.sh, from which a Conn builds Cmd.Job.
func JobAction(action, name string, args ...string) Cmd {
	cmd := Script("job", treeScript+jobScript, append([]string{action, jobFolder(name)}, args...)...)
	cmd.Name = action + " job " + name
	return cmd
}

func jobFolder(name string) string {
	folder := url.PathEscape(name)
	if rest, hidden := strings.CutPrefix(folder, "."); hidden {
		return "%2E" + rest
	}
	return folder
}

package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"installer/internal/remote"
)

// datedFolder is left out of a command's label, so that every run has the same points.
var datedFolder = regexp.MustCompile(`/\d{8}T\d{6}Z`)

// command is what a host does for one program or script.
type command struct {
	run     func(*call) error
	changes bool
}

func reads(run func(*call) error) command   { return command{run: run} }
func changes(run func(*call) error) command { return command{run: run, changes: true} }
func succeed(*call) error                   { return nil }

// commands are keyed by their first words, where a script's name stands for the program.
func commands() map[string]command {
	all := map[string]command{"sh -s": reads(probes), "job": reads(jobAction), "lock": reads(lockAction), "exec": reads(execScript)}
	for _, some := range []map[string]command{
		fileCommands(), systemCommands(), mirrorCommands(), unitCommands(), containerCommands(), containerdCommands(),
		kubeadmCommands(), kubeletCommands(), etcdCommands(), networkCommands(), balancerCommands(), trialCommands(),
		certificateCommands(), resetCommands(), restoreCommands(), rebootCommands(), gateCommands(), timerCommands(),
		keyCommands(), recoveryCommands(), spaceCommands(),
	} {
		maps.Copy(all, some)
	}
	return all
}

// call is one run of a command.
type call struct {
	*host
	session context.Context // of the connection; a job has the host's boot
	ctx     context.Context
	argv    []string
	env     map[string]string
	stdin   string
	inPod   bool // it runs in a pod's network namespace

	label string
	args  []string // what follows the command's key
	out   strings.Builder
}

// execute runs the command, with the mutex held. An exit status is a *remote.ExitError.
func (c *call) execute() (string, error) {
	if c.inPod = c.argv[0] == "nsenter"; c.inPod {
		c.argv = c.argv[slices.Index(c.argv, "--")+1:]
	}
	words := c.words()
	for length := min(len(words), 4); length > 0; length-- {
		key := strings.Join(words[:length], " ")
		if found, known := c.commands[key]; known {
			c.label, c.args = key, words[length:]
			if i := slices.IndexFunc(c.args, path.IsAbs); i >= 0 {
				c.label += " " + datedFolder.ReplaceAllString(c.args[i], "")
			}
			err := c.perform(found)
			return c.out.String(), err
		}
	}
	return "", exit(127, "%v", c.fault("the simulator does not know the command %.200q", strings.Join(words, " ")))
}

func (c *call) perform(found command) error {
	if !found.changes {
		return found.run(c)
	}
	if c.reach(Before, c.label); c.ended() != nil {
		return c.ended()
	}
	err := found.run(c)
	if c.ended() == nil {
		c.reconcile()
		c.checkFence()
		c.reach(After, c.label)
	}
	return cmp.Or(c.ended(), err)
}

func (c *call) ended() error {
	if c.session.Err() != nil {
		return context.Cause(c.session)
	}
	return context.Cause(c.ctx)
}

// words leaves out a script's text, and names a request to haproxy or etcd by what it asks.
func (c *call) words() []string {
	argv, last := c.argv, c.argv[len(c.argv)-1]
	switch {
	case len(argv) > 3 && argv[0] == "sh" && argv[3] == "haproxy":
		return append([]string{"haproxy"}, strings.Fields(c.stdin)...)
	case len(argv) > 3 && argv[0] == "sh" && argv[1] == "-euc":
		return argv[3:]
	case argv[0] == "xargs" && strings.Contains(last, ":2379/"):
		return []string{"etcd log entries"}
	case argv[0] == "curl" && strings.Contains(last, ":2379/"):
		_, request, _ := strings.Cut(last, ":2379")
		request, _, _ = strings.Cut(request, "?")
		return append([]string{"etcd", request}, argv[1:]...)
	}
	return append([]string{path.Base(argv[0])}, argv[1:]...)
}

// spend lets time pass. After an error the command is dead, and must change no more.
func (c *call) spend(length time.Duration) error {
	c.reconcile()
	if c.reach(During, c.label); length > 0 && c.ended() == nil {
		_ = await(c.ctx, c.World, time.After(length)) // ended says why
	}
	return c.ended()
}

func (c *call) print(format string, args ...any) error {
	fmt.Fprintf(&c.out, format, args...)
	return nil
}

func (c *call) printIf(condition bool, line string) error {
	if condition {
		c.out.WriteString(line + "\n")
	}
	return nil
}

// operands returns the arguments that are not flags.
func (c *call) operands() []string {
	return slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
}

// flag returns the value of --name=value or --name value.
func (c *call) flag(name string) string {
	for i, arg := range c.args {
		if value, found := strings.CutPrefix(arg, name+"="); found {
			return value
		} else if arg == name {
			return c.args[i+1]
		}
	}
	return ""
}

func exit(code int, format string, args ...any) error {
	return &remote.ExitError{Code: code, Output: fmt.Sprintf(format, args...)}
}

// status returns a command's exit status and what it wrote to standard error.
func status(err error) (int, string) {
	if failure, ok := errors.AsType[*remote.ExitError](err); ok {
		return failure.Code, failure.Output
	} else if err != nil {
		return 1, err.Error()
	}
	return 0, ""
}

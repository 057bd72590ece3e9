package sim

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// job is a command that outlives its connection.
type job struct {
	digest string
	stop   context.CancelFunc
	done   chan struct{}
	ended  bool
	output string
	err    error
}

// jobAction follows job.sh.
func jobAction(c *call) error {
	action, name, digest := c.args[0], c.args[1], append(c.args, "")[2]
	if action == "stop-all" {
		return stopJobs(c, name, c.args[2])
	}
	j := c.jobs[name]
	ours := j != nil && j.digest == digest
	switch {
	case action == "start" && ours:
		return c.print("found\n")
	case action == "result" && !ours:
		return c.print("gone\n")
	case action == "forget" && (!ours || !j.ended):
		return nil
	case action == "stop" && j != nil:
		j.stop()
	}
	if j != nil && !j.ended {
		if err := await(c.ctx, c.World, j.done); err != nil {
			return err
		}
		return jobAction(c) // another may have taken its place meanwhile
	}
	switch {
	case action == "start":
		size, _ := strconv.Atoi(c.args[3])
		c.startJob(name, digest, c.stdin[:size], c.stdin[size:])
		return c.print("started\n")
	case action == "result":
		c.out.WriteString("ended\n" + j.output)
		return j.err
	case action == "await" && j != nil && j.err == nil:
		c.out.WriteString("ok\n")
	case action == "await" && j != nil:
		c.out.WriteString("failed\n")
	}
	delete(c.jobs, name)
	return nil
}

func stopJobs(c *call, prefix, spared string) error {
	for _, name := range slices.Sorted(maps.Keys(c.jobs)) {
		if name != spared && strings.HasPrefix(name+"@", prefix) {
			c.args = []string{"stop", name}
			if err := jobAction(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *host) startJob(name, digest, program, stdin string) {
	j, c := &job{digest: digest, done: make(chan struct{})}, &call{host: h, session: h.boot, stdin: stdin}
	c.ctx, j.stop = context.WithCancel(h.boot)
	c.argv, c.env = readProgram(program)
	h.jobs[name] = j
	go func() {
		defer h.lock()()
		if j.output, j.err = c.execute(); c.ended() != nil {
			j.err = exit(143, "Terminated")
		}
		j.ended = true
		j.stop()
		close(j.done)
	}()
}

package ssh

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"installer/internal/remote"
)

// runJob starts a job or finds it, waits for it, and only then has the host forget it,
// so that a connection lost at any point neither loses the result nor runs the job twice.
func (c *conn) runJob(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	text, err := program(cmd)
	if err != nil {
		return nil, err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(cmd.Args, "\x00"))))
	start := remote.JobAction("start", cmd.Job, digest, strconv.Itoa(len(text)))
	start.Stdin = append([]byte(text), cmd.Stdin...)
	result := remote.JobAction("result", cmd.Job, digest)
	result.Name, result.Stderr = cmd.String(), cmd.Stderr

	for {
		origin, err := c.persist(ctx, start, cmd.Job)
		if err != nil {
			return nil, err
		}
		report, err := c.persist(ctx, result, cmd.Job)
		state, output, _ := bytes.Cut(report, []byte("\n"))
		switch string(state) {
		case "ended":
			// A record that stays behind is taken or discarded by the next run.
			_, _ = c.persist(ctx, remote.JobAction("forget", cmd.Job, digest), cmd.Job)
			return jobResult(cmd, output, err)
		case "died":
			if string(origin) == "started\n" {
				return nil, fmt.Errorf("`%s` was killed and left no result", cmd)
			}
		case "gone":
			// How far it got is unknown, so the caller must look at the host before it runs it again.
			return nil, unreachable("`%s` left no result, as happens when the host restarts", cmd)
		default:
			return nil, cmp.Or(err, fmt.Errorf("no result from `%s`", cmd))
		}
	}
}

func jobResult(cmd remote.Cmd, output []byte, err error) ([]byte, error) {
	if exit, failed := errors.AsType[*remote.ExitError](err); failed {
		// Where the job wrote no errors, its output stands in, without our own first line.
		if exit.Output == lastLines(append([]byte("ended\n"), output...), outputLines) {
			exit.Output = lastLines(output, outputLines)
		}
	}
	if cmd.Stdout == nil {
		return output, err
	}
	_, writeErr := cmd.Stdout.Write(output)
	return nil, cmp.Or(err, writeErr)
}

// persist runs a command that is safe to repeat, through lost connections.
func (c *conn) persist(ctx context.Context, cmd remote.Cmd, job string) ([]byte, error) {
	t := c.dialer.timing
	s, err := c.shells.get(ctx)
	for err == nil {
		var output []byte
		if output, err = s.run(ctx, cmd); !errors.Is(err, remote.ErrUnreachable) {
			return output, err
		}
		c.dialer.warn(fmt.Sprintf("%s: the connection was lost during %s; trying for %s to get it back",
			c.name, job, t.reattach))
		deadline := time.Now().Add(t.reattach)
		for pause := t.retry; errors.Is(err, remote.ErrUnreachable) && time.Now().Before(deadline); pause *= 2 {
			pause = min(pause, 16*t.retry)
			sleep(ctx, pause)
			s, err = c.shells.get(ctx)
		}
	}
	return nil, err
}

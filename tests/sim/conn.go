package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"installer/internal/inventory"
	"installer/internal/remote"
)

// Connector returns the way in to the hosts with no SSH, for one process. When that ends, so do its connections.
func (w *World) Connector(process context.Context) func(context.Context, inventory.Node) (remote.Conn, error) {
	return func(_ context.Context, node inventory.Node) (remote.Conn, error) {
		return &conn{host: w.named[node.Name], process: process}, nil
	}
}

// conn connects again when its connection is lost, as the installer's own does.
type conn struct {
	host    *host
	process context.Context
	session context.Context
}

// connect is called with the mutex held.
func (c *conn) connect() context.Context {
	if c.session == nil || c.session.Err() != nil {
		c.session = c.host.newSession(c.process)
	}
	return c.session
}

// newSession returns a context that ends with the client's, or when the host's connections are cut.
func (h *host) newSession(client context.Context) context.Context {
	session, end := context.WithCancelCause(client)
	h.sessions = append(h.sessions, end)
	return session
}

// serve runs one command for a client. It stops the command if ctx ends.
func (h *host) serve(ctx, session context.Context, argv []string, env map[string]string, stdin string) (string, error) {
	running, stop := context.WithCancelCause(session)
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(ctx.Err()) })()
	c := &call{host: h, session: session, ctx: running, argv: argv, env: env, stdin: stdin}
	if err := cmp.Or(ctx.Err(), c.ended()); err != nil {
		return "", err
	}
	if h.down {
		return "", lost()
	}
	h.trips++
	output, err := c.execute()
	return output, cmp.Or(c.ended(), err)
}

func (c *conn) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	run := c.run
	if cmd.Job != "" {
		run = c.runJob
	}
	output, err := run(ctx, cmd)
	if failure, exited := errors.AsType[*remote.ExitError](err); exited {
		return []byte(output), &remote.ExitError{Command: cmd.String(), Code: failure.Code, Output: failure.Output}
	} else if err == nil && cmd.Stdout != nil {
		_, err = io.WriteString(cmd.Stdout, output)
		return nil, err
	}
	return []byte(output), err
}

func (c *conn) run(ctx context.Context, cmd remote.Cmd) (string, error) {
	defer c.host.lock()()
	return c.host.serve(ctx, c.connect(), cmd.Args, cmd.Env, string(cmd.Stdin))
}

func (c *conn) runJob(ctx context.Context, cmd remote.Cmd) (string, error) {
	program, sum := "set -- "+shellescape.QuoteCommand(cmd.Args)+"\n", digest(strings.Join(cmd.Args, "\x00"))
	for name, value := range cmd.Env {
		program += "export " + name + "=" + shellescape.Quote(value) + "\n"
	}
	start := remote.JobAction("start", cmd.Job, sum, strconv.Itoa(len(program)))
	start.Stdin = append([]byte(program), cmd.Stdin...)
	if _, err := c.persist(ctx, start); err != nil {
		return "", err
	}
	report, err := c.persist(ctx, remote.JobAction("result", cmd.Job, sum))
	output, ended := strings.CutPrefix(report, "ended\n")
	if !ended {
		return "", cmp.Or(err, fmt.Errorf("%w: `%s` left no result", remote.ErrUnreachable, cmd))
	}
	_, _ = c.persist(ctx, remote.JobAction("forget", cmd.Job, sum))
	return output, err
}

func (c *conn) persist(ctx context.Context, cmd remote.Cmd) (string, error) {
	for {
		if output, err := c.run(ctx, cmd); !errors.Is(err, remote.ErrUnreachable) {
			return output, err
		}
		if c.host.Booting() { // a fake clock stands still for a loop that never waits
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func (c *conn) Upload(ctx context.Context, file remote.File) error {
	content, err := io.ReadAll(file.Content)
	if err == nil {
		_, err = c.run(ctx, remote.Cmd{Args: []string{"upload", "place", "-", file.Path, "", fmt.Sprintf("%o", uint32(file.Mode)), file.Owner}, Stdin: content})
	}
	return err
}

func (c *conn) Dial(_ context.Context, address string) (net.Conn, error) {
	defer c.host.lock()()
	if session := c.connect(); session.Err() == nil {
		return c.host.dial(session, address)
	}
	return nil, c.process.Err()
}

func (c *conn) Close() error { return nil }

package effects_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"installer/internal/component/backups"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/tests/sim"
)

// answer is what a command gives, in place of the simulator's answer.
type answer struct {
	Output string
	Exit   int
}

// recorder is a simulated host that notes what it is sent. A command that the simulator does not know succeeds.
type recorder struct {
	remote.Conn
	*rehearsal
	host string
}

func (r *rehearsal) connector(ctx context.Context) func(context.Context, inventory.Node) (remote.Conn, error) {
	world := sim.New("cp1", "w1", "lb1", "cp2")
	context.AfterFunc(ctx, world.Close)
	connect := world.Connector(ctx)
	return func(ctx context.Context, node inventory.Node) (remote.Conn, error) {
		conn, err := connect(ctx, node)
		return recorder{conn, r, node.Name}, err
	}
}

func (r recorder) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	name, args := cmd.String(), cmd.Args
	if len(args) > 3 && args[1] == "-euc" { // a script's text is constant
		args = args[3:]
	}
	if name != "probes" && !strings.HasPrefix(name, "unpack authorities") { // their input is random
		r.record(r.host, name, cmd.Env, string(cmd.Stdin), args)
	}
	for prefix, given := range r.Answers {
		if strings.HasPrefix(name, prefix) && given.Exit != 0 {
			return nil, &remote.ExitError{Command: name, Code: given.Exit}
		} else if strings.HasPrefix(name, prefix) {
			return []byte(given.Output), nil
		}
	}
	if strings.HasPrefix(name, "dnf ") { // the two scripts take the same arguments
		cmd.Args = slices.Replace(slices.Clone(cmd.Args), 3, 4, "apt")
	}
	output, err := r.Conn.Run(ctx, cmd)
	if exit, failed := errors.AsType[*remote.ExitError](err); failed && exit.Code == 127 {
		return nil, nil
	}
	if strings.HasPrefix(name, "facts") && r.Facts != "" {
		output = bytes.Replace(output, []byte("os debian\nos-version 12\n"), []byte(r.Facts), 1)
	}
	return output, err
}

func (r recorder) Upload(ctx context.Context, file remote.File) error {
	content, err := io.ReadAll(file.Content)
	if err != nil {
		return err
	}
	if file.Path != backups.InventoryPath { // any key changes that copy
		r.record(r.host, file.Path, file.Mode, file.Owner, string(content))
	}
	file.Content = bytes.NewReader(content)
	return r.Conn.Upload(ctx, file)
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/ssh"
)

func openShell(c *cli.Context) (err error) {
	name, line := c.Args().First(), ""
	if name == "" || name == "--" {
		return misuse(c, "name a node")
	}
	if c.NArg() > 1 {
		if line, err = shellLine(c, c.Args().Tail()); err != nil {
			return err
		}
	}
	return withSource(c, func(ctx context.Context, s *session, source cluster.Source) error {
		node, err := nodeNamed(source.Inventory, name)
		if err != nil {
			return err
		}
		started := time.Now()
		code, err := s.attach(ctx, node, line)
		engine.Trace(ctx, name+": "+cmp.Or(line, "login shell"), time.Since(started), err)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		} else if code != 0 {
			return exitCode(code)
		}
		return nil
	})
}

func nodeNamed(inv *inventory.Cluster, name string) (inventory.Node, error) {
	var names []string
	for _, node := range inv.Nodes {
		if node.Name == name {
			return node, nil
		}
		names = append(names, node.Name)
	}
	return inventory.Node{}, diag.Refuse("the inventory has no node %q%s", name, diag.Suggest(name, names))
}

// attach joins our standard streams to a shell or a command on the node, and returns its exit code.
func (s *session) attach(ctx context.Context, node inventory.Node, line string) (int, error) {
	login, err := s.dialer.Login(ctx, node) // before raw mode, since it may ask for a passphrase
	if err != nil {
		return 0, err
	}
	login.Stdin, login.Stdout, login.Stderr = os.Stdin, s.cli.App.Writer, s.cli.App.ErrWriter
	input := int(os.Stdin.Fd())
	// A terminal would change the bytes of a command whose output is redirected.
	if !term.IsTerminal(input) || line != "" && !term.IsTerminal(int(os.Stdout.Fd())) {
		return login.Run(ctx, line)
	}
	state, err := term.MakeRaw(input)
	if err != nil {
		return 0, err
	}
	defer func() { _ = term.Restore(input, state) }()
	login.Terminal = watchTerminal(ctx, input)
	return login.Run(ctx, line)
}

// watchTerminal describes a terminal, and follows its size until ctx ends.
func watchTerminal(ctx context.Context, fd int) *ssh.Terminal {
	size := func() ssh.Size {
		columns, rows, _ := term.GetSize(fd) // a terminal need not have one
		return ssh.Size{Columns: cmp.Or(max(columns, 0), 80), Rows: cmp.Or(max(rows, 0), 24)}
	}
	signals, resized := make(chan os.Signal, 1), make(chan ssh.Size)
	signal.Notify(signals, syscall.SIGWINCH)
	go func() {
		defer signal.Stop(signals)
		for ctx.Err() == nil {
			select {
			case <-signals:
				select {
				case resized <- size():
				case <-ctx.Done():
				}
			case <-ctx.Done():
			}
		}
	}()
	return &ssh.Terminal{Type: cmp.Or(os.Getenv("TERM"), "xterm"), Size: size(), Resized: resized}
}

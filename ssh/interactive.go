package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"

	cryptossh "golang.org/x/crypto/ssh"

	"installer/internal/inventory"
)

// Session is a login of the operator's own on a host, as the inventory's user. It does not reconnect.
type Session struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal, if set, asks for one on the host.
	Terminal *Terminal

	link *link
}

// Terminal describes the operator's terminal.
type Terminal struct {
	// Type is as in TERM.
	Type string
	Size Size
	// Resized has each later size.
	Resized <-chan Size
}

// Size is a terminal's size in characters.
type Size struct{ Columns, Rows int }

// Login logs in to a node, by the same route and rules as Connect, and does not become root.
func (d *Dialer) Login(ctx context.Context, node inventory.Node) (*Session, error) {
	target, err := d.route(ctx, node)
	if err != nil {
		return nil, err
	}
	l, err := d.login(ctx, target)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(d.life, l.close)
	return &Session{link: l}, nil
}

// Run runs a command line, or the login shell if that is empty, and returns its exit code. It ends the session.
func (s *Session) Run(ctx context.Context, line string) (int, error) {
	defer s.link.close()
	defer context.AfterFunc(ctx, s.link.close)()
	err := s.run(line)
	if exit, exited := errors.AsType[*cryptossh.ExitError](err); exited {
		return exit.ExitStatus(), nil
	} else if err != nil {
		return 0, s.link.explain(ctx, err)
	}
	return 0, nil
}

func (s *Session) run(line string) error {
	session, err := s.link.client.NewSession()
	if err != nil {
		return fmt.Errorf("sshd refuses a session: %w", err)
	}
	session.Stdin, session.Stdout, session.Stderr = s.Stdin, s.Stdout, s.Stderr
	if t := s.Terminal; t != nil {
		modes := cryptossh.TerminalModes{cryptossh.IUTF8: 1}
		if err := session.RequestPty(t.Type, t.Size.Rows, t.Size.Columns, modes); err != nil {
			return errors.New("sshd grants no terminal (PermitTTY)")
		}
		go s.followSize(session)
	}
	if line != "" {
		return session.Run(line)
	}
	if err := session.Shell(); err != nil {
		return err
	}
	return session.Wait()
}

func (s *Session) followSize(session *cryptossh.Session) {
	for {
		select {
		case size := <-s.Terminal.Resized:
			_ = session.WindowChange(size.Rows, size.Columns) // Wait reports a lost connection
		case <-s.link.life.Done():
			return
		}
	}
}

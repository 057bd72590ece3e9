// Package remote says what the installer needs from a connection to a host.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
)

// SessionEnv is set for every command but jobs. It names a private folder on the host,
// which disappears when the host sees the connection end.
const SessionEnv = "INSTALLER_SESSION"

// StderrLimit is how much of the end of a command's standard error a host sends.
const StderrLimit = 16384

// Cmd is a command to run as root, with umask 022, LC_ALL=C and the standard system PATH.
type Cmd struct {
	// Args is the program and its arguments. Each stays one word, whatever it holds.
	Args []string
	// Name is what logs and errors show in place of Args, for scripts.
	Name string
	// Env never shows in a process list.
	Env   map[string]string
	Stdin []byte
	// Stdout, if set, receives the output in large pieces, and Run returns none.
	Stdout io.Writer
	// Stderr, if set, receives the last StderrLimit bytes of standard error once the command has ended, even with 0.
	Stderr io.Writer
	// Job, if set, names a command that outlives the connection. A later Run with the same Job,
	// from any process, waits for the one in progress and takes its result instead of starting a second.
	Job string
}

// Command returns a Cmd for a program and its arguments.
func Command(args ...string) Cmd { return Cmd{Args: args} }

// Script returns a Cmd that runs constant POSIX shell text, stopping at the first failure.
// Anything that varies goes in args, which become "$1", "$2" and so on.
func Script(name, text string, args ...string) Cmd {
	return Cmd{
		Args: append([]string{"sh", "-euc", text, name}, args...),
		Name: strings.Join(append([]string{name}, args...), " "),
	}
}

func (c Cmd) String() string {
	if c.Name != "" {
		return c.Name
	}
	return strings.Join(c.Args, " ")
}

// File is content to place on a host.
type File struct {
	Path    string
	Mode    fs.FileMode // as chmod takes it, so setuid is 0o4000
	Owner   string      // user or user:group; root if empty
	Content io.Reader
}

// Conn is one connection to one host. It is safe for concurrent use.
type Conn interface {
	// Run returns the command's standard output. A non-zero exit is an *ExitError.
	Run(ctx context.Context, cmd Cmd) ([]byte, error)
	// Upload streams a file, checks its SHA-256 and renames it into place, creating missing folders.
	Upload(ctx context.Context, file File) error
	// Dial opens a TCP connection from the host.
	Dial(ctx context.Context, address string) (net.Conn, error)
	Close() error
}

// ErrUnreachable is wrapped by errors that mean the host does not answer, as opposed to refusing us.
var ErrUnreachable = errors.New("host is unreachable")

// ErrHostKey is wrapped by errors that mean a host's key is unknown, changed or revoked. Trying again cannot help.
var ErrHostKey = errors.New("host key is not trusted")

// ErrNoForwarding is wrapped by errors of Dial that mean the host will open no connection for us.
var ErrNoForwarding = errors.New("sshd does not forward connections")

// ExitError is a command that ran and failed.
type ExitError struct {
	Command string
	Code    int
	Output  string // the last lines of standard error, or of standard output if there are none
}

func (e *ExitError) Error() string {
	message := fmt.Sprintf("`%s` exited with %d", e.Command, e.Code)
	if output := strings.TrimSpace(e.Output); output != "" {
		message += ":\n    " + strings.ReplaceAll(output, "\n", "\n    ")
	}
	return message
}

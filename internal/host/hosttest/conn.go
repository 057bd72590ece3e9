package hosttest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"installer/internal/remote"
)

var systemPath = regexp.MustCompile(`(^|[\s"'=<>(])(/(?:etc|lib|opt|proc|run|srv|sys|usr|var)\b|/s?bin/)`)

// inRoot moves the system paths in a script or an argument under Root, and makes stat name root as every owner.
func (m *Machine) inRoot(text string) string {
	return strings.NewReplacer("%U %G %u %g", "root root 0 0", "%a %U", "%a root", "%u:%g", "0:0").
		Replace(systemPath.ReplaceAllString(text, "${1}"+m.Root+"${2}"))
}

type conn struct{ *Machine }

func (c conn) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	c.trips.Add(1)
	if slices.Equal(cmd.Args, []string{"sh", "-s"}) {
		cmd.Stdin = []byte(c.inRoot(string(cmd.Stdin)))
	}
	output, err := c.exec(ctx, cmd.Args, cmd.Env, cmd.Stdin)
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		exit.Command = cmd.String()
	}
	if cmd.Stdout != nil && err == nil {
		_, err = cmd.Stdout.Write(output)
		return nil, err
	}
	return output, err
}

func (c conn) exec(ctx context.Context, args []string, env map[string]string, stdin []byte) ([]byte, error) {
	words := []string{"-c", `umask 022; exec "$@"`, "sh"}
	for _, arg := range args {
		if !strings.HasPrefix(arg, c.Root) {
			arg = c.inRoot(arg)
		}
		words = append(words, arg)
	}
	process := exec.CommandContext(ctx, c.Path("/bin/sh"), words...)
	process.Dir = c.Root
	path := c.Path("/usr/local/sbin") + ":" + c.Path("/usr/local/bin") + ":" + c.Path("/bin")
	process.Env = []string{"LC_ALL=C", "ROOT=" + c.Root, "PATH=" + path}
	for name, value := range env {
		process.Env = append(process.Env, name+"="+value)
	}
	process.Stdin = bytes.NewReader(stdin)
	output, err := process.Output()
	output = bytes.ReplaceAll(output, []byte(c.Root), nil)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		text := cmp.Or(strings.ReplaceAll(string(exit.Stderr), c.Root, ""), string(output))
		err = &remote.ExitError{Command: args[0], Code: exit.ExitCode(), Output: text}
	}
	return output, err
}

func (c conn) Upload(_ context.Context, file remote.File) error {
	c.trips.Add(1)
	content, err := io.ReadAll(file.Content)
	if err != nil {
		return err
	}
	path := c.Path(file.Path)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path+".upload", content, 0o600),
		os.Chmod(path+".upload", file.Mode), os.Rename(path+".upload", path))
}

func (conn) Dial(context.Context, string) (net.Conn, error) {
	return nil, errors.New("a test machine has no network of its own")
}

func (conn) Close() error { return nil }

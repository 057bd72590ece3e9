//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"installer/enrichment"
	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

const makeSandbox = `
mount -t tmpfs none "$1"
cd "$1"
mkdir upper work root
mount -t overlay none -o lowerdir=/,upperdir=upper,workdir=work root
mount --rbind /dev root/dev
mount --rbind /proc root/proc
mount -t tmpfs none root/run
mount -t tmpfs none root/tmp
echo
read -r _`

// sandbox is a copy of this machine's files that lives in memory and has no network. It is a remote.Conn.
type sandbox struct {
	t            *testing.T
	enter        []string
	facts        host.Facts
	repositories string
}

func newSandbox(t *testing.T, facts host.Facts, programs ...string) *sandbox {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not installed", program)
		}
	}
	s, folder := &sandbox{t: t, facts: facts}, t.TempDir()
	holder := exec.Command("unshare", "--mount", "--net", "sh", "-euc", makeSandbox, "sh", folder)
	t.Cleanup(s.start(holder))
	s.enter = []string{"--target", strconv.Itoa(holder.Process.Pid), "--mount", "--net", "chroot", folder + "/root"}
	return s
}

// start waits for a process to print a line. It runs on until its input is closed.
func (s *sandbox) start(process *exec.Cmd) (stop func()) {
	in, err := process.StdinPipe()
	s.must(err)
	out, err := process.StdoutPipe()
	s.must(err)
	process.Stderr = os.Stderr
	s.must(process.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	s.must(err)
	return func() { _, _ = in.Close(), process.Wait() }
}

func (s *sandbox) command(cmd remote.Cmd) *exec.Cmd {
	process := exec.Command("nsenter", append(append([]string{}, s.enter...), cmd.Args...)...)
	process.Env = []string{"LC_ALL=C", "HOME=/root", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	for name, value := range cmd.Env {
		process.Env = append(process.Env, name+"="+value)
	}
	return process
}

func (s *sandbox) background(script string) (stop func()) {
	return s.start(s.command(remote.Script("background", script)))
}

func (s *sandbox) shell(script, input string) string {
	s.t.Helper()
	cmd := remote.Script("shell", script)
	cmd.Stdin = []byte(input)
	output, err := s.Run(s.t.Context(), cmd)
	s.must(err)
	return string(output)
}

// host logs in afresh, as a new run does, to a balancer: the role with the fewest packages of its own.
func (s *sandbox) host() *host.Host {
	h := host.New(inventory.Node{Name: "a", Roles: []inventory.Role{inventory.Balancer}}, s)
	h.Facts = s.facts
	h.Facts.Features = strings.Fields(s.shell(`ls `+remote.StateDir+`/features 2>/dev/null || true`, ""))
	return h
}

// action is the package step for an inventory with these keys in services.packages.
func (s *sandbox) action(keys string) engine.Action {
	if s.repositories != "" {
		keys = "package_manager: {replace-repositories: true, repositories: " + s.repositories + "}, " + keys
	}
	loaded, err := enrichment.Parse("cluster.yaml", []byte(`
cluster_name: test
nodes: [{internal_address: 192.0.2.11, roles: [control-plane]}]
globals: {nodes: {dpkg_lock_timeout_seconds: 0}}
services: {packages: {`+keys+`}}`), enrichment.Options{})
	s.must(err)
	h, inv := s.host(), loaded.Cluster
	packages := system.NewPackages(h, inv, nil, system.Packages(h, inv)...)
	return system.Software(h, inv, packages, packages)
}

func (s *sandbox) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *sandbox) Run(_ context.Context, cmd remote.Cmd) ([]byte, error) {
	process := s.command(cmd)
	process.Stdin = bytes.NewReader(cmd.Stdin)
	output, err := process.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &remote.ExitError{Command: cmd.String(), Code: exit.ExitCode(), Output: cmp.Or(string(exit.Stderr), string(output))}
	}
	return output, err
}

func (s *sandbox) Upload(ctx context.Context, file remote.File) (err error) {
	cmd := remote.Command("install", "-D", fmt.Sprintf("--mode=%o", file.Mode), "/dev/stdin", file.Path)
	if cmd.Stdin, err = io.ReadAll(file.Content); err == nil {
		_, err = s.Run(ctx, cmd)
	}
	return err
}

func (*sandbox) Dial(context.Context, string) (net.Conn, error) {
	return nil, errors.New("the sandbox has no network")
}

func (*sandbox) Close() error { return nil }

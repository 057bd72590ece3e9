//go:build linux

// Package netns_test runs the tests of the network for real, between network namespaces of its own. It needs root.
package netns_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"installer/internal/component/trial"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// space is a network namespace. It has no name, so it ends with its last process.
type space struct {
	remote.Conn
	t           *testing.T
	pid, folder string
}

func newSpace(t *testing.T) *space {
	for _, program := range []string{"ip", "ss", "nsenter", "unshare", "bash", "systemd-socket-activate"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	holder := exec.Command("unshare", "--net", "sh", "-c", "echo; exec cat")
	input, _ := holder.StdinPipe() // these fail only after Start
	output, _ := holder.StdoutPipe()
	must(t, holder.Start())
	t.Cleanup(func() { _, _ = input.Close(), holder.Wait() })
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Skip("cannot make a network namespace")
	}
	s := &space{t: t, pid: fmt.Sprint(holder.Process.Pid), folder: t.TempDir()}
	s.sh("ip link set lo up")
	return s
}

func (s *space) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	process := exec.CommandContext(ctx, "nsenter", append([]string{"--target", s.pid, "--net", "--"}, cmd.Args...)...)
	process.Env = []string{"LC_ALL=C", "INSTALLER_RUN_DIR=" + s.folder, "PATH=" + s.folder + ":" + os.Getenv("PATH")}
	process.Stdin = bytes.NewReader(cmd.Stdin)
	output, err := process.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &remote.ExitError{Command: cmd.String(), Code: exit.ExitCode(), Output: string(exit.Stderr)}
	}
	return output, err
}

func (s *space) sh(format string, args ...any) string {
	s.t.Helper()
	output, err := s.Run(context.Background(), remote.Command("sh", "-ec", fmt.Sprintf(format, args...)))
	must(s.t, err)
	return strings.TrimSpace(string(output))
}

func (s *space) fake(program, script string) {
	must(s.t, os.WriteFile(filepath.Join(s.folder, program), []byte("#!/bin/sh\n"+script), 0o755))
}

// bridge is one link, whose ports are named p1, p2 and so on.
type bridge struct {
	*space
	ports int
}

func newBridge(t *testing.T) *bridge {
	b := &bridge{space: newSpace(t)}
	b.sh("ip link add br0 up type bridge mcast_snooping 0")
	return b
}

func (b *bridge) plug(address netip.Addr) (*space, netip.Prefix) {
	s := newSpace(b.t)
	b.ports++
	prefix, flag := netip.PrefixFrom(address, address.BitLen()-8), map[bool]string{true: "nodad"}[address.Is6()]
	b.sh("ip link add p%d up master br0 type veth peer name eth0 netns %s", b.ports, s.pid)
	s.sh("echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad; ip link set eth0 up; ip address add %s dev eth0 %s", prefix, flag)
	return s, prefix
}

func (b *bridge) host(node inventory.Node) *host.Host {
	s, prefix := b.plug(node.InternalAddress)
	h := host.New(node, s)
	h.Facts.Addresses = []host.Address{{Interface: "eth0", Prefix: prefix}}
	b.t.Cleanup(func() { _, _ = trial.Stop(context.Background(), h) })
	return h
}

func on(h *host.Host) *space { return h.Conn().(*space) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

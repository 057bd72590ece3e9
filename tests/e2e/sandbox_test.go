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
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/layout"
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
	h.Facts.Features = strings.Fields(s.shell(`ls `+layout.State+`/features 2>/dev/null || true`, ""))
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

// unpack gives the sandbox the files of Debian's packages, and of those they need that this machine lacks. No script of theirs runs.
func (s *sandbox) unpack(packages ...string) {
	s.t.Helper()
	const download = `
needed=$(apt-get install --simulate --no-install-recommends "$@" | awk '$1 == "Inst" && $3 ~ /^\(/ { print $2 }')
apt-get download -qq -o APT::Sandbox::User=root "$@" $needed
tar -c .`
	fetch := exec.CommandContext(s.t.Context(), "sh", append([]string{"-euc", download, "sh"}, packages...)...)
	fetch.Dir, fetch.Stderr = s.t.TempDir(), os.Stderr
	archive, err := fetch.Output()
	s.must(err)
	s.shell(`cd "$(mktemp -d)"; tar -x; for deb in *.deb; do dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C /; done`, string(archive))
}

// inventory has a node of every role, and these lines.
func (s *sandbox) inventory(lines string) *inventory.Cluster {
	s.t.Helper()
	loaded, err := enrichment.Parse("cluster.yaml", []byte(`
cluster_name: k8s.example.com
vrrp_ips: [192.0.2.250]
nodes:
  - {name: a, internal_address: 192.0.2.11, roles: [balancer, control-plane, worker]}
  - {name: b, internal_address: 192.0.2.12, roles: [control-plane]}
  - {name: c, internal_address: 192.0.2.13, roles: [control-plane]}
`+lines), enrichment.Options{})
	s.must(err)
	return loaded.Cluster
}

// node logs in afresh to the inventory's first node.
func (s *sandbox) node(inv *inventory.Cluster) *host.Host {
	h := s.host()
	h.Node = inv.Nodes[0]
	return h
}

// apply wants texts in the plan, which restarts nothing, and wants a second run to have nothing to do.
func (s *sandbox) apply(inv *inventory.Cluster, build func(*host.Host, *inventory.Cluster) engine.Action, want ...string) {
	s.t.Helper()
	action := build(s.node(inv), inv)
	changes, err := action.Check(s.t.Context())
	s.must(err)
	hosttest.WantText(s.t, strings.Join(hosttest.Describe(engine.Visible(changes)), "\n"), want...)
	for _, change := range changes {
		hosttest.WantEqual(s.t, len(change.Restarts) > 0 || change.Drains, false)
	}
	s.must(action.Apply(s.t.Context(), changes))
	s.settled(inv, build)
}

func (s *sandbox) settled(inv *inventory.Cluster, build func(*host.Host, *inventory.Cluster) engine.Action) {
	s.t.Helper()
	if action := build(s.node(inv), inv); action != nil {
		changes, err := action.Check(s.t.Context())
		s.must(err)
		hosttest.WantEqual(s.t, strings.Join(hosttest.Describe(changes), "\n"), "")
	}
}

func debianFacts() host.Facts {
	return host.Facts{OS: "debian", OSVersion: "12", Family: host.Debian, Arch: "amd64"}
}

func rockyFacts(version string) host.Facts {
	return host.Facts{OS: "rocky", OSVersion: version, Family: host.RHEL, Arch: "amd64"}
}

// Package hosttest runs the installer's real scripts against a temporary folder that stands for a host.
package hosttest

import (
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
)

// Only these are real. Anything that could change the machine under the test, such as systemctl, must be faked.
const realPrograms = `sh awk cat chmod cp curl cut date df env find grep gzip head install ln ls mkdir mktemp mv nproc
	readlink rm rmdir sed setsid sha1sum sha256sum sleep sort stat tail tar tee timeout touch tr true uname xargs`

// Machine is a host whose /etc, /var, /usr and the like lie under Root. All its files seem to be root's.
type Machine struct {
	Root  string
	Node  inventory.Node
	Facts host.Facts

	t     testing.TB
	trips atomic.Int64
}

// New returns an empty Debian worker.
func New(t testing.TB) *Machine {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the scripts are written for Linux hosts")
	}
	m := &Machine{
		Root: t.TempDir(), t: t,
		Node: inventory.Node{
			Name: "w1", InternalAddress: netip.MustParseAddr("192.0.2.11"), Roles: []inventory.Role{inventory.Worker},
		},
		Facts: host.Facts{OS: "debian", OSVersion: "12", Family: host.Debian, Arch: "amd64"},
	}
	m.must(os.Mkdir(m.Path("/bin"), 0o755))
	for _, name := range strings.Fields(realPrograms) {
		if program, err := exec.LookPath(name); err == nil {
			m.must(os.Symlink(program, m.Path("/bin/"+name)))
		}
	}
	m.must(os.MkdirAll(m.Path("/proc/self"), 0o755))
	m.must(os.Symlink("/proc/self/mountinfo", m.Path("/proc/self/mountinfo")))
	for _, name := range []string{"chown", "sync"} {
		m.Fake(name, "")
	}
	return m
}

// Need skips the test unless the programs are installed.
func (m *Machine) Need(programs ...string) *Machine {
	m.t.Helper()
	for _, program := range programs {
		if !m.Exists("/bin/" + program) {
			m.t.Skipf("%s is not installed", program)
		}
	}
	return m
}

// Host logs in afresh, as a new run does.
func (m *Machine) Host() *host.Host {
	h := host.New(m.Node, conn{m})
	h.Facts = m.Facts
	return h
}

// Trips returns the number of commands and uploads since it was last called.
func (m *Machine) Trips() int { return int(m.trips.Swap(0)) }

// Path returns where one of the host's files really is.
func (m *Machine) Path(path string) string { return filepath.Join(m.Root, path) }

// Write creates a file and its folders.
func (m *Machine) Write(path, content string) {
	m.t.Helper()
	m.must(os.MkdirAll(filepath.Dir(m.Path(path)), 0o755))
	m.must(os.WriteFile(m.Path(path), []byte(content), 0o644))
}

// Boot creates the files without which a host's facts cannot be gathered.
func (m *Machine) Boot() {
	m.t.Helper()
	m.Write("/proc/meminfo", "MemTotal:       2048 kB\nMemFree: 1 kB\n")
	m.Write("/proc/sys/kernel/random/boot_id", "b00t\n")
	m.Write("/var/lib/placeholder", "")
}

// Read returns a file's content, or nothing if it does not exist.
func (m *Machine) Read(path string) string {
	m.t.Helper()
	content, err := os.ReadFile(m.Path(path))
	if !errors.Is(err, fs.ErrNotExist) {
		m.must(err)
	}
	return strings.ReplaceAll(string(content), m.Root, "")
}

// Remove deletes a file or a folder.
func (m *Machine) Remove(path string) {
	m.t.Helper()
	m.must(os.RemoveAll(m.Path(path)))
}

// Exists reports whether there is such a file.
func (m *Machine) Exists(path string) bool {
	_, err := os.Stat(m.Path(path))
	return err == nil
}

// Mode returns a file's permissions.
func (m *Machine) Mode(path string) fs.FileMode {
	m.t.Helper()
	info, err := os.Stat(m.Path(path))
	m.must(err)
	return info.Mode().Perm()
}

// Shell runs a script on the host and returns its output.
func (m *Machine) Shell(script string) string {
	m.t.Helper()
	output, err := conn{m}.exec(m.t.Context(), []string{"sh", "-euc", script}, nil, nil)
	m.must(err)
	return string(output)
}

// Fake puts a shell script on the host's PATH, and records its calls.
func (m *Machine) Fake(program, script string) {
	m.t.Helper()
	m.Remove("/bin/" + program)
	text := "#!/bin/sh\n" + `printf '%s\n' "$*" >>"$ROOT/calls-${0##*/}"` + "\n" + m.inRoot(script) + "\n"
	// A child writes it: a descriptor of ours could leak into a concurrent fork and leave the script busy.
	write := []string{"sh", "-euc", `cat >"$0"; chmod +x "$0"`, m.Path("/bin/" + program)}
	_, err := conn{m}.exec(m.t.Context(), write, nil, []byte(text))
	m.must(err)
}

// FakeMounts replaces the mount table with one that has mounts at these paths, which need no escapes.
func (m *Machine) FakeMounts(paths ...string) {
	m.t.Helper()
	table := "1 0 8:1 / / rw - ext4 disk rw\n"
	for _, path := range paths {
		table += "2 1 8:1 /elsewhere " + m.Path(path) + " rw - ext4 disk rw\n"
	}
	m.Remove("/proc/self/mountinfo")
	m.Write("/proc/self/mountinfo", table)
}

// Calls returns the arguments of each call of a fake since it was last asked, a line for each.
func (m *Machine) Calls(program string) string {
	m.t.Helper()
	defer m.Remove("/calls-" + program)
	return m.Read("/calls-" + program)
}

// FakeSystemctl fakes enough of systemctl for a service. A unit fails to start while /etc/<unit>.conf says "broken".
func (m *Machine) FakeSystemctl() {
	m.Fake("systemctl", `
for unit; do :; done
mkdir -p /run/units /etc/systemd/system/multi-user.target.wants
enabled=/etc/systemd/system/multi-user.target.wants/$unit
case $1 in
show)
	[ ! -e "/run/units/$unit" ] || echo ActiveState=active
	[ ! -e "$enabled" ] || echo UnitFileState=enabled ;;
is-enabled) [ -e "$enabled" ] ;;
enable) : >"$enabled" ;;
restart | reload | reload-or-restart)
	if grep -qs broken "/etc/${unit%.service}.conf"; then rm -f "/run/units/$unit"; echo "$unit failed" >&2; exit 1; fi
	: >"/run/units/$unit" ;;
esac`)
}

// Build makes an action for a host.
type Build func(*host.Host) engine.Action

// Plan checks in a new run, and returns the changes.
func (m *Machine) Plan(build Build) []engine.Change {
	m.t.Helper()
	changes, err := build(m.Host()).Check(m.t.Context())
	m.must(err)
	return changes
}

// Try checks and applies in a new run.
func (m *Machine) Try(ctx context.Context, build Build) error {
	return engine.Converge(ctx, build(m.Host()))
}

// Converge fails the test unless the visible changes, each as "kind name summary", are the wanted ones,
// applying them works, and then neither this run nor a new one finds anything to do.
func (m *Machine) Converge(build Build, want ...string) {
	m.t.Helper()
	ctx, action := m.t.Context(), build(m.Host())
	changes, err := action.Check(ctx)
	m.must(err)
	if got := Describe(engine.Visible(changes)); !slices.Equal(got, want) {
		m.t.Fatalf("changes are\n%q, want\n%q", got, want)
	}
	if len(changes) > 0 {
		m.must(action.Apply(ctx, changes))
	}
	changes, err = action.Check(ctx)
	m.must(err)
	if left := slices.Concat(changes, m.Plan(build)); len(left) > 0 {
		m.t.Fatalf("after applying, changes are left: %q", Describe(left))
	}
}

// Describe returns "kind name summary" for each change.
func Describe(changes []engine.Change) []string {
	var lines []string
	for _, change := range changes {
		lines = append(lines, strings.TrimSpace(change.Kind+" "+change.Name+" "+change.Summary))
	}
	return lines
}

// WantError fails the test unless err holds each of the texts.
func WantError(t testing.TB, err error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", texts)
	}
	WantText(t, err.Error(), texts...)
}

// WantText fails the test unless got holds each of the texts. One that starts with "!" must be absent.
func WantText(t testing.TB, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if wanted, absent := strings.CutPrefix(text, "!"); strings.Contains(got, wanted) == absent {
			t.Errorf("want %q in:\n%s", text, got)
		}
	}
}

// WantEqual fails the test unless the values are equal.
func WantEqual[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%v\nwant\n%v", got, want)
	}
}

func (m *Machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

package ssh

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/sshtest"
)

const sudoPassword = ` pa$$ 'word" \n`

// newDialer returns a dialer that sees nothing of the real user's SSH set-up.
func newDialer(t *testing.T, options Options) *Dialer {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	return sameUserDialer(t, options)
}

func sameUserDialer(t *testing.T, options Options) *Dialer {
	d := NewDialer(options)
	d.timing.retry = 10 * time.Millisecond
	t.Cleanup(d.Close)
	return d
}

func dotSSH(name string) string { return filepath.Join(os.Getenv("HOME"), ".ssh", name) }

func connect(t *testing.T, d *Dialer, node inventory.Node) remote.Conn {
	t.Helper()
	conn, err := d.Connect(t.Context(), node)
	must(t, err)
	return conn
}

func refused(t *testing.T, d *Dialer, node inventory.Node, phrases ...string) error {
	t.Helper()
	_, err := d.Connect(t.Context(), node)
	fails(t, err, phrases...)
	return err
}

func plainHost(t *testing.T) (*sshtest.Server, remote.Conn) {
	t.Helper()
	server := sshtest.Start(t, sshtest.Options{})
	return server, connect(t, newDialer(t, Options{}), server.Node())
}

func run(t *testing.T, conn remote.Conn, cmd remote.Cmd) string {
	t.Helper()
	output, err := conn.Run(t.Context(), cmd)
	must(t, err)
	return string(output)
}

type outcome struct {
	output string
	err    error
}

func background(ctx context.Context, conn remote.Conn, cmd remote.Cmd) <-chan outcome {
	result := make(chan outcome, 1)
	go func() {
		output, err := conn.Run(ctx, cmd)
		result <- outcome{string(output), err}
	}()
	return result
}

func write(t testing.TB, file, content string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(file), 0o700))
	must(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

func read(file string) string {
	content, _ := os.ReadFile(file)
	return string(content)
}

func awaitLine(t *testing.T, file string) string {
	t.Helper()
	eventually(t, func() bool { return strings.HasSuffix(read(file), "\n") })
	return strings.TrimSpace(read(file))
}

func running(pid string) bool {
	stat := read("/proc/" + pid + "/stat")
	return stat != "" && !strings.Contains(stat, ") Z ")
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition never held")
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func is(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got %v, want %v", err, target)
	}
}

func fails(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Fatalf("%q lacks %q", err, phrase)
		}
	}
}

package lock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"installer/internal/remote"
	"installer/internal/sshtest"
	"installer/ssh"
)

// quick never lets a lock expire, so a test that ends has not relied on expiry.
func quick() timing {
	return timing{beat: 50 * time.Millisecond, poll: 20 * time.Millisecond, expiry: time.Hour, release: time.Minute}
}

func cluster(t *testing.T, size int) (servers []*sshtest.Server) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	for range size {
		servers = append(servers, sshtest.Start(t, sshtest.Options{MaxSessions: 1}))
	}
	return servers
}

// operator is one person's connections. While away, the hosts hear nothing from them but see no connection end.
type operator struct {
	dialer *ssh.Dialer
	conns  map[string]remote.Conn
	away   atomic.Bool
}

type flakyConn struct {
	remote.Conn
	away *atomic.Bool
}

func (c flakyConn) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	if c.away.Load() {
		return nil, remote.ErrUnreachable
	}
	return c.Conn.Run(ctx, cmd)
}

func newOperator(t *testing.T, servers []*sshtest.Server) *operator {
	o := &operator{dialer: ssh.NewDialer(ssh.Options{}), conns: map[string]remote.Conn{}}
	t.Cleanup(o.dialer.Close)
	for i, server := range servers {
		conn, err := o.dialer.Connect(t.Context(), server.Node())
		if err != nil {
			t.Fatal(err)
		}
		o.conns[fmt.Sprint("cp", i)] = flakyConn{conn, &o.away}
	}
	return o
}

func (o *operator) hold(t *testing.T, name string, waiting func(string), times timing) (context.Context, func()) {
	t.Helper()
	held, release, err := acquire(t.Context(), o.conns, name, waiting, times)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(release)
	return held, release
}

func (o *operator) refused(t *testing.T, target error, phrase string) {
	t.Helper()
	_, _, err := acquire(t.Context(), o.conns, "second", nil, quick())
	if err == nil || target != nil && !errors.Is(err, target) || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want %v with %q", err, target, phrase)
	}
}

func recordOf(server *sshtest.Server) string {
	content, _ := os.ReadFile(filepath.Join(server.RunDir, "lock"))
	return string(content)
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition never held")
		}
	}
}

func TestSecondOperatorIsRefusedUntilRelease(t *testing.T) {
	servers := cluster(t, 3)
	first, second := newOperator(t, servers), newOperator(t, servers)
	held, release := first.hold(t, "first@laptop\n'$(upgrade)' \\n", nil, quick())
	second.refused(t, ErrHeld, `first@laptop '$(upgrade)' \n since 2`)
	if held.Err() != nil {
		t.Fatal(context.Cause(held))
	}
	release()
	if held.Err() == nil || errors.Is(context.Cause(held), ErrLost) {
		t.Errorf("after release: %v", context.Cause(held))
	}
	second.hold(t, "second", func(message string) { t.Errorf("waited: %s", message) }, quick())
}

func TestExactlyOneOfSimultaneousRunsWins(t *testing.T) {
	servers := cluster(t, 3)
	operators := []*operator{newOperator(t, servers), newOperator(t, servers), newOperator(t, servers)}
	var group sync.WaitGroup
	var winners atomic.Int32
	for _, o := range operators {
		group.Go(func() {
			if _, release, err := acquire(t.Context(), o.conns, "racer", nil, quick()); err == nil {
				winners.Add(1)
				t.Cleanup(release)
			} else if !errors.Is(err, ErrHeld) {
				t.Error(err)
			}
		})
	}
	if group.Wait(); winners.Load() != 1 {
		t.Fatalf("%d runs hold the lock", winners.Load())
	}
}

func TestLockEndsWithItsConnection(t *testing.T) {
	servers := cluster(t, 2)
	killed := newOperator(t, servers)
	slow := quick()
	slow.beat = time.Hour
	killed.hold(t, "killed", nil, slow)
	killed.dialer.Close()
	newOperator(t, servers).hold(t, "rerun", nil, quick())
}

func TestSilentRunExpiresAndLearnsOfItsLoss(t *testing.T) {
	servers := cluster(t, 2)
	first, second := newOperator(t, servers), newOperator(t, servers)
	held, _ := first.hold(t, "first", nil, quick())
	first.away.Store(true)

	short := quick()
	short.expiry = 2 * time.Second
	var release func()
	eventually(t, func() bool { // a last beat may still be on its way
		var err error
		_, release, err = acquire(t.Context(), second.conns, "second", nil, short)
		return err == nil
	})
	release()

	first.away.Store(false)
	<-held.Done()
	if cause := context.Cause(held); !errors.Is(cause, ErrLost) || !strings.Contains(cause.Error(), "to second since") {
		t.Fatal(cause)
	}
}

func TestWaitingIsAnnouncedAndCanBeCancelled(t *testing.T) {
	servers := cluster(t, 1)
	slow := quick()
	slow.beat = time.Hour
	newOperator(t, servers).hold(t, "silent", nil, slow)
	ctx, cancel := context.WithCancel(t.Context())
	var told string
	_, _, err := acquire(ctx, newOperator(t, servers).conns, "second", func(message string) { told = message; cancel() }, quick())
	if !errors.Is(err, context.Canceled) || !strings.Contains(told, "silent since") {
		t.Fatalf("told %q, then %v", told, err)
	}
}

func TestRestartedHostGetsTheLockBack(t *testing.T) {
	servers := cluster(t, 2)
	held, _ := newOperator(t, servers).hold(t, "first", nil, quick())
	second := newOperator(t, servers)

	servers[0].SetDown(true)
	eventually(t, func() bool {
		left, _ := os.ReadDir(filepath.Dir(servers[0].RunDir))
		return os.RemoveAll(servers[0].RunDir) == nil && len(left) == 0
	})
	servers[0].SetDown(false)
	second.refused(t, ErrHeld, "first")
	eventually(t, func() bool { return strings.Contains(recordOf(servers[0]), "first") })
	if held.Err() != nil {
		t.Fatal(context.Cause(held))
	}
}

func TestHostThatIsDownAtTheStartJoinsLater(t *testing.T) {
	servers := cluster(t, 2)
	_, release := newOperator(t, servers).hold(t, "yesterday", nil, quick())
	release()

	o := newOperator(t, servers)
	var down atomic.Bool
	down.Store(true)
	o.conns["cp0"] = flakyConn{o.conns["cp0"], &down}
	held, _ := o.hold(t, "today", nil, quick())
	down.Store(false)
	eventually(t, func() bool { return strings.Contains(recordOf(servers[0]), "today") })
	if held.Err() != nil {
		t.Fatal(context.Cause(held))
	}
}

func TestNoHostAnswers(t *testing.T) {
	o := newOperator(t, cluster(t, 2))
	o.away.Store(true)
	o.refused(t, remote.ErrUnreachable, "cp1")
}

func TestForeignRecords(t *testing.T) {
	servers := cluster(t, 1)
	o := newOperator(t, servers)
	plant := func(content string) {
		if err := errors.Join(os.MkdirAll(servers[0].RunDir, 0o755), os.WriteFile(filepath.Join(servers[0].RunDir, "lock"), []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	plant("2\nsomething new\n")
	o.refused(t, nil, "format 2, from a newer installer")
	plant("1\ncut short\n")
	o.hold(t, "first", nil, quick())
}

package ssh

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"installer/internal/remote"
	"installer/internal/sshtest"
)

// gatedJob notes each start, and runs until it is let go or the test's folder is removed.
type gatedJob struct {
	*testing.T
	dir    string
	server *sshtest.Server
	conn   remote.Conn
}

func newGatedJob(t *testing.T) gatedJob {
	server, conn := plainHost(t)
	return gatedJob{t, t.TempDir(), server, conn}
}

func (j gatedJob) cmd(word string) remote.Cmd {
	cmd := remote.Script("gated", `echo "$2" >>"$1/starts"; while [ -d "$1" ] && [ ! -e "$1/go" ]; do sleep 0.02; done; echo "$2"; [ "$2" != bad ]`, j.dir, word)
	cmd.Job, cmd.Stdin = "gated", []byte("private")
	return cmd
}

func (j gatedJob) starts() string { return read(filepath.Join(j.dir, "starts")) }
func (j gatedJob) letGo()         { write(j.T, filepath.Join(j.dir, "go"), "") }
func (j gatedJob) record() string { return filepath.Join(j.server.RunDir, "jobs", "gated") }

func (j gatedJob) start(ctx context.Context, word string) <-chan outcome {
	result := background(ctx, j.conn, j.cmd(word))
	eventually(j.T, func() bool { return strings.HasSuffix(j.starts(), word+"\n") })
	return result
}

// abandon starts the job from an installer that is then killed.
func (j gatedJob) abandon(word string) {
	j.conn = connect(j.T, sameUserDialer(j.T, Options{}), j.server.Node())
	result := j.start(j.Context(), word)
	must(j.T, j.conn.Close())
	is(j.T, (<-result).err, errClosed)
}

func (j gatedJob) kill() {
	pid := awaitLine(j.T, filepath.Join(j.record(), "pid"))
	group, err := strconv.Atoi(pid)
	must(j.T, err)
	must(j.T, syscall.Kill(-group, syscall.SIGKILL))
	eventually(j.T, func() bool { return !running(pid) })
}

// awaitWaiters returns when so many commands wait for the job's end.
func (j gatedJob) awaitWaiters(count int) {
	info, err := os.Stat(filepath.Join(j.record(), "running"))
	must(j.T, err)
	inode := ":" + strconv.FormatUint(info.Sys().(*syscall.Stat_t).Ino, 10) + " "
	eventually(j.T, func() bool { return strings.Count(read("/proc/locks"), inode) > count })
}

func (j gatedJob) forgotten() {
	_, err := os.Stat(j.record())
	is(j.T, err, fs.ErrNotExist)
}

func TestJobOutlivesADroppedConnection(t *testing.T) {
	j := newGatedJob(t)
	result := j.start(t.Context(), "one")
	j.server.Drop()
	j.letGo()
	equal(t, <-result, outcome{output: "one\n"})
	equal(t, j.starts(), "one\n")
	j.forgotten()

	run(t, j.conn, j.cmd("one"))
	equal(t, j.starts(), "one\none\n")
}

func TestNextRunTakesTheResultOfAnAbandonedJob(t *testing.T) {
	for _, finished := range []bool{false, true} {
		j := newGatedJob(t)
		j.abandon("one")
		info, err := os.Stat(j.record())
		must(t, err)
		equal(t, info.Mode().Perm(), 0o700)
		if finished {
			j.letGo()
			awaitLine(t, filepath.Join(j.record(), "status"))
		}
		result := background(t.Context(), j.conn, j.cmd("one"))
		j.letGo()
		equal(t, <-result, outcome{output: "one\n"})
		equal(t, j.starts(), "one\n")
	}
}

func TestTwoWaitersShareOneJob(t *testing.T) {
	j := newGatedJob(t)
	first, second := j.start(t.Context(), "one"), background(t.Context(), j.conn, j.cmd("one"))
	j.awaitWaiters(2)
	j.letGo()
	equal(t, [2]outcome{<-first, <-second}, [2]outcome{{output: "one\n"}, {output: "one\n"}})
	equal(t, j.starts(), "one\n")
}

func TestAnotherCommandWaitsThenRunsItself(t *testing.T) {
	j := newGatedJob(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancelled := j.start(ctx, "one")
	j.awaitWaiters(1)
	result := background(t.Context(), j.conn, j.cmd("two"))
	j.awaitWaiters(2)
	cancel()
	is(t, (<-cancelled).err, context.Canceled)
	equal(t, j.starts(), "one\n")
	j.letGo()
	equal(t, <-result, outcome{output: "two\n"})
}

func TestJobThatDied(t *testing.T) {
	j := newGatedJob(t)
	result := j.start(t.Context(), "one")
	j.kill()
	fails(t, (<-result).err, "was killed")
	j.letGo()
	equal(t, run(t, j.conn, j.cmd("one")), "one\n")
	equal(t, j.starts(), "one\none\n")
}

func TestJobIsNotRepeatedBlindlyAfterARestart(t *testing.T) {
	j := newGatedJob(t)
	result := j.start(t.Context(), "one")
	j.awaitWaiters(1)
	j.server.SetDown(true)
	j.kill()
	must(t, os.RemoveAll(j.server.RunDir))
	j.server.SetDown(false)
	is(t, (<-result).err, remote.ErrUnreachable)
	equal(t, j.starts(), "one\n")
}

func TestDaemonsKeepNothingRunning(t *testing.T) {
	_, conn := plainHost(t)
	for _, job := range []string{"", "daemon"} {
		cmd := remote.Script("daemon", `(while [ -d "$1" ]; do sleep 0.1; done) & echo started`, t.TempDir())
		cmd.Job = job
		equal(t, run(t, conn, cmd), "started\n")
	}
}

func TestStopJob(t *testing.T) {
	j := newGatedJob(t)
	run(t, j.conn, remote.StopJob("gated"))
	result := j.start(t.Context(), "one")
	j.awaitWaiters(1)
	pid := awaitLine(t, filepath.Join(j.record(), "pid"))
	run(t, j.conn, remote.StopJob(".."))
	equal(t, running(pid), true)
	run(t, j.conn, remote.StopJob("gated"))
	fails(t, (<-result).err, "exited with 143")
	eventually(t, func() bool { return !running(pid) })
	j.forgotten()
}

func TestAwaitJob(t *testing.T) {
	for word, want := range map[string]string{"good": "ok\n", "bad": "failed\n"} {
		j := newGatedJob(t)
		equal(t, run(t, j.conn, remote.AwaitJob("gated")), "")
		j.abandon(word)
		result := background(t.Context(), j.conn, remote.AwaitJob("gated"))
		j.letGo()
		equal(t, <-result, outcome{output: want})
		equal(t, run(t, j.conn, remote.AwaitJob("gated")), "")
	}
}

package kubeadm

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
	"installer/internal/sshtest"
	"installer/ssh"
)

// hanging starts five processes, which note their IDs: a child, a daemon, an orphan and a session without our
// environment, and itself. All end when the folder goes, so that a failing test leaves none.
const hanging = `cd "$FOLDER"; hang='echo $$ >>pids; while [ -e pids ]; do sleep 0.2; done'
sh -c "$hang" &
(setsid sh -c "$hang" &)
(env -i sh -c "$hang" &)
env -i setsid sh -c "$hang" &
eval "$hang"`

// hookHost is a host behind a real SSH connection, so that its jobs are real.
type hookHost struct {
	*testing.T
	server *sshtest.Server
	folder string
}

func newHookHost(t *testing.T) hookHost {
	if runtime.GOOS != "linux" {
		t.Skip("the scripts are written for Linux hosts")
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	return hookHost{t, sshtest.Start(t, sshtest.Options{}), t.TempDir()}
}

// login returns the host as a new run has it, and a function that is to that run as a kill.
func (k hookHost) login() (*host.Host, func()) {
	dialer := ssh.NewDialer(ssh.Options{})
	k.Cleanup(dialer.Close)
	conn, err := dialer.Connect(k.Context(), k.server.Node())
	if err != nil {
		k.Fatal(err)
	}
	return host.New(k.server.Node(), conn), func() { _ = conn.Close() }
}

func (k hookHost) join(h *host.Host, timeout time.Duration, commands ...string) error {
	inv := &inventory.Cluster{Extras: inventory.Extras{Hooks: inventory.Hooks{Timeout: timeout}}}
	for _, command := range commands {
		inv.Hooks.Pre = append(inv.Hooks.Pre, "FOLDER='"+k.folder+"'; "+command)
	}
	ctx, cancel := context.WithTimeout(k.Context(), time.Minute)
	defer cancel()
	join := resource.Due(engine.Change{Kind: "join"}, func(context.Context) error { return nil })
	return engine.Converge(ctx, WithPreHooks(h, inv, OnJoin, join))
}

// abandon starts something from an installer that is killed once it hangs.
func (k hookHost) abandon(start func(*host.Host) error) {
	h, kill := k.login()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = start(h) // it is killed
	}()
	k.await("the hook to hang", func() bool { return len(k.noted()) == 5 })
	kill()
	<-ended
}

func (k hookHost) await(what string, condition func() bool) {
	k.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			k.Fatal("waited in vain for " + what)
		}
	}
}

func (k hookHost) noted() []string {
	text, _ := os.ReadFile(filepath.Join(k.folder, "pids"))
	return strings.Fields(string(text))
}

func (k hookHost) alive() (count int) {
	for _, pid := range k.noted() {
		if stat, err := os.ReadFile("/proc/" + pid + "/stat"); err == nil && !strings.Contains(string(stat), ") Z ") {
			count++
		}
	}
	return count
}

func TestAHookThatPassesItsLimitEndsWithAllItsProcesses(t *testing.T) {
	k := newHookHost(t)
	h, _ := k.login()
	daemon := `cd "$FOLDER"; setsid sh -c 'echo $$ >>pids; while [ -e pids ]; do sleep 0.2; done' &`
	err := k.join(h, 2*time.Second, daemon, hanging)
	hosttest.WantError(t, err, "hooks.pre_kubeadm[1] did not end within 2s", "hooks.timeout")
	hosttest.WantEqual(t, len(k.noted()), 6)
	hosttest.WantEqual(t, k.alive(), 1) // the daemon of the hook that had succeeded
}

func TestTheLimitHoldsWithoutTheInstallerAndAgainstATrap(t *testing.T) {
	k := newHookHost(t)
	k.abandon(func(h *host.Host) error { return k.join(h, 2*time.Second, "trap '' TERM; "+hanging) })
	hosttest.WantEqual(t, k.alive(), 5)
	k.await("the hook to be killed", func() bool { return k.alive() == 0 })
}

func TestACorrectedHookEndsTheHungOne(t *testing.T) {
	for name, corrected := range map[string][]string{"rewritten": {"true"}, "taken out": nil} {
		t.Run(name, func(t *testing.T) {
			k := newHookHost(t)
			k.abandon(func(h *host.Host) error { return k.join(h, 0, hanging) })
			h, _ := k.login()
			hosttest.WantEqual(t, k.join(h, 0, corrected...), nil)
			hosttest.WantEqual(t, k.alive(), 0)
		})
	}
}

func TestAnUnchangedHookIsWaitedFor(t *testing.T) {
	k := newHookHost(t)
	const slow = `cd "$FOLDER"; [ ! -e pids ] || exit 0; seq 5 >pids; sleep 2; touch finished`
	k.abandon(func(h *host.Host) error { return k.join(h, 0, slow) })
	h, _ := k.login()
	hosttest.WantEqual(t, k.join(h, 0, slow), nil)
	_, err := os.Stat(filepath.Join(k.folder, "finished"))
	hosttest.WantEqual(t, err, nil)
}

func TestAbortEndsHooksAndShellSteps(t *testing.T) {
	// An earlier release gave its jobs no version.
	for _, job := range []string{"hooks", "hooks@1", "plugin-shop", "plugin-shop@1"} {
		k := newHookHost(t)
		cmd := remote.Cmd{Args: []string{"sh", "-c", hanging}, Env: map[string]string{"FOLDER": k.folder}, Job: job}
		k.abandon(func(h *host.Host) error { return h.Do(t.Context(), cmd) })
		h, _ := k.login()
		hosttest.WantEqual(t, Abort(t.Context(), h), nil)
		hosttest.WantEqual(t, k.alive(), 0)
	}
}

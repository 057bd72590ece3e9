package ssh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"installer/internal/remote"
	"installer/internal/sshtest"
)

// habits are hosts on which everything must work alike.
func habits() map[string]sshtest.Options {
	return map[string]sshtest.Options{
		"plain":                  {},
		"no sftp":                {NoSFTP: true, Profile: "umask 077"},
		"one session":            {MaxSessions: 1, Sudo: sshtest.Sudo{Password: sudoPassword}},
		"chatty":                 {Profile: `echo Welcome; printf 'no newline'; echo trouble >&2; export LC_ALL=zh_CN.UTF-8`},
		"requiretty":             {MaxSessions: 1, Profile: "echo hello", Sudo: sshtest.Sudo{RequireTTY: true, Password: sudoPassword}},
		"bash as sh, requiretty": {Profile: `! bash=$(command -v bash) || ln -sf "$bash" bin/sh`, Sudo: sshtest.Sudo{RequireTTY: true}},
		"sudo-rs, sftp":          {Profile: "umask 027", Sudo: sshtest.Sudo{Rust: true, Password: sudoPassword}},
	}
}

func onEveryHabit(t *testing.T, test func(*testing.T, *sshtest.Server, remote.Conn)) {
	for name, options := range habits() {
		t.Run(name, func(t *testing.T) {
			server := sshtest.Start(t, options)
			node := server.Node()
			node.Username, node.SudoPassword = "admin", sudoPassword
			test(t, server, connect(t, newDialer(t, Options{}), node))
		})
	}
}

// hostileText returns text made of what shells, terminals and printf treat specially.
func hostileText(random *rand.Rand) string {
	pieces := []string{"'", `"`, `\`, "$", "$(exit 9)", "`", "\n", "\r", " ", "\t", "*", "~", "!", "%s", "-", "#", ";", "&", "é", "end\n", "="}
	var text strings.Builder
	for range random.IntN(12) {
		if random.IntN(3) == 0 {
			text.WriteByte(byte(1 + random.IntN(255)))
		} else {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
	}
	return text.String()
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestArgumentsEnvironmentAndInputSurvive(t *testing.T) {
	onEveryHabit(t, func(t *testing.T, _ *sshtest.Server, conn remote.Conn) {
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 40 {
			a, b, value, input := hostileText(random), hostileText(random), hostileText(random), hostileText(random)+"\x00"
			cmd := remote.Script("echo", `printf '%s\0' "$@" "$base"; cat`, a, b)
			cmd.Env, cmd.Stdin = map[string]string{"base": value}, []byte(input)
			if i%10 == 0 {
				cmd.Job = "job " + hostileText(random)
			}
			if got, want := run(t, conn, cmd), a+"\x00"+b+"\x00"+value+"\x00"+input; got != want {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}

func TestCommandsGetAFixedEnvironment(t *testing.T) {
	onEveryHabit(t, func(t *testing.T, _ *sshtest.Server, conn remote.Conn) {
		for _, job := range []string{"", "job"} {
			cmd := remote.Script("show", `umask; echo "$LC_ALL $PATH $PWD"; cat`)
			cmd.Job = job
			equal(t, run(t, conn, cmd), "0022\nC /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin /\n")
		}
	})
}

func TestLargeScriptsArgumentsAndInput(t *testing.T) {
	onEveryHabit(t, func(t *testing.T, _ *sshtest.Server, conn remote.Conn) {
		argument, input := strings.Repeat("a'b\n", 25<<10), randomBytes(1<<20)
		for _, job := range []string{"", "large"} {
			cmd := remote.Script("large", strings.Repeat("# it's padding\n", 70<<10)+`printf %s "$0$1"; cat`, argument)
			cmd.Stdin, cmd.Job = input, job
			if run(t, conn, cmd) != "large"+argument+string(input) {
				t.Fatal("the output differs")
			}
		}
	})
}

func TestStreamingLeavesRoomForOtherCommands(t *testing.T) {
	onEveryHabit(t, func(t *testing.T, _ *sshtest.Server, conn remote.Conn) {
		content := randomBytes((streamWindow+2)<<21 + 1)
		file := write(t, filepath.Join(t.TempDir(), "large"), string(content))
		reader, writer := io.Pipe()
		go func() {
			_, err := conn.Run(t.Context(), remote.Cmd{Args: []string{"cat", file}, Stdout: writer})
			writer.CloseWithError(err)
		}()
		first := make([]byte, 1)
		_, err := reader.Read(first)
		must(t, err)
		equal(t, run(t, conn, remote.Command("echo", "meanwhile")), "meanwhile\n")
		rest, err := io.ReadAll(reader)
		must(t, err)
		if !bytes.Equal(append(first, rest...), content) {
			t.Fatal("the stream differs")
		}
	})
}

func TestAStreamFailsIfItsPieceCannotBeStored(t *testing.T) {
	_, conn := plainHost(t)
	// The next command's number follows from that of this one.
	run(t, conn, remote.Script("block", `cd "$INSTALLER_SESSION"; set -- *.program; ln -s /dev/full $((${1%.*} + 1)).piece`))
	_, err := conn.Run(t.Context(), remote.Cmd{Args: []string{"echo", "lost"}, Stdout: io.Discard})
	fails(t, err, "255")
}

func TestCommandsRunSideBySideInOneSession(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{MaxSessions: 1})
	conn, dir := connect(t, newDialer(t, Options{}), server.Node()), t.TempDir()
	var group sync.WaitGroup
	for i := range 30 {
		group.Go(func() {
			cmd := remote.Script("meet", `cd "$1"; n=$2; : >"$n"; until set -- * && [ $# = 30 ]; do sleep 0.1; done; seq "$n" 9999`, dir, fmt.Sprint(i))
			out, err := conn.Run(t.Context(), cmd)
			if err != nil || !strings.HasPrefix(string(out), fmt.Sprintln(i)) || bytes.Count(out, []byte("\n")) != 10000-i {
				t.Errorf("command %d: %d bytes, %v", i, len(out), err)
			}
		})
	}
	group.Wait()
	equal(t, server.Logins.Load(), 1)
}

func TestFailures(t *testing.T) {
	_, conn := plainHost(t)
	for _, c := range []struct {
		script, output string
		code           int
	}{
		{"echo out; echo err >&2; exit 3", "err", 3},
		{"echo out; false; echo never", "out", 1},
		{"exit 255", "", 255},
	} {
		for _, variant := range []remote.Cmd{{}, {Job: "failing"}, {Stdout: io.Discard}} {
			cmd := remote.Script("try", c.script)
			cmd.Job, cmd.Stdout = variant.Job, variant.Stdout
			_, err := conn.Run(t.Context(), cmd)
			exit, ok := errors.AsType[*remote.ExitError](err)
			if !ok || *exit != (remote.ExitError{Command: "try", Code: c.code, Output: c.output}) {
				t.Errorf("%q with %+v: %#v", c.script, variant, err)
			}
		}
	}
	for want, cmd := range map[string]remote.Cmd{
		"exited with 127":  remote.Command("no-such-program"),
		"names no program": {},
		"NUL":              remote.Command("echo", "a\x00b"),
		"Linux allows":     remote.Command("echo", strings.Repeat("a", 200<<10)),
		"cannot be the":    {Args: []string{"true"}, Env: map[string]string{"A;B": ""}},
	} {
		_, err := conn.Run(t.Context(), cmd)
		fails(t, err, want)
	}
}

func TestCancellingEndsTheCommandAndItsChildren(t *testing.T) {
	for _, stdout := range []io.Writer{nil, io.Discard} {
		_, conn := plainHost(t)
		pidFile := filepath.Join(t.TempDir(), "pid")
		ctx, cancel := context.WithCancel(t.Context())
		cmd := remote.Script("linger", `sleep 600 & echo $! >"$1"; wait`, pidFile)
		cmd.Stdout = stdout
		result := background(ctx, conn, cmd)
		pid := awaitLine(t, pidFile)
		cancel()
		is(t, (<-result).err, context.Canceled)
		eventually(t, func() bool { return !running(pid) })
		equal(t, run(t, conn, remote.Command("echo", "next")), "next\n")
	}
}

func TestClosingLeavesNothingOnTheHost(t *testing.T) {
	onEveryHabit(t, func(t *testing.T, server *sshtest.Server, conn remote.Conn) {
		pidFile := filepath.Join(t.TempDir(), "pid")
		must(t, conn.Upload(t.Context(), remote.File{Path: pidFile, Mode: 0o600}))
		result := background(t.Context(), conn, remote.Script("linger", `echo $$ >"$1"; sleep 600`, pidFile))
		pid := awaitLine(t, pidFile)
		must(t, conn.Close())
		is(t, (<-result).err, errClosed)
		eventually(t, func() bool {
			left, _ := os.ReadDir(filepath.Dir(server.RunDir))
			return len(left) == 0 && !running(pid)
		})
		_, err := conn.Run(t.Context(), remote.Command("true"))
		is(t, err, errClosed)
	})
}

func TestSecretsAreInNoProcessList(t *testing.T) {
	onEveryHabit(t, func(t *testing.T, server *sshtest.Server, conn remote.Conn) {
		for _, job := range []string{"", "secretive"} {
			cmd := remote.Script("look", `cat /proc/[0-9]*/cmdline 2>/dev/null || :`)
			marked := fmt.Sprintf("%x", rand.Uint64())
			cmd.Env, cmd.Stdin, cmd.Job = map[string]string{"TOKEN": marked}, []byte(marked), job
			list := run(t, conn, cmd)
			if !strings.Contains(list, "look") || strings.Contains(list, marked) || strings.Contains(list, sudoPassword) {
				t.Errorf("job %q: the process list is incomplete or shows a secret", job)
			}
		}
		if slices.ContainsFunc(server.Commands(), func(line string) bool { return line != launcher && line != ttyLauncher }) {
			t.Errorf("the login shell saw %q", server.Commands())
		}
	})
}

func TestLoginShellThatKnowsOnlyQuotedWords(t *testing.T) {
	// xargs splits words and strips quotes. Unlike even fish and tcsh, it has no other syntax.
	shell := write(t, filepath.Join(t.TempDir(), "odd"), "#!/bin/sh\nexec 3<&0\n"+
		`printf %s "$2" | xargs sh -c 'exec "$@" <&3' odd`)
	must(t, os.Chmod(shell, 0o755))
	server := sshtest.Start(t, sshtest.Options{Shell: shell})
	equal(t, run(t, connect(t, newDialer(t, Options{}), server.Node()), remote.Command("echo", "$x!")), "$x!\n")
	if strings.ContainsAny(launcher+ttyLauncher, "!\\\n") {
		t.Error("fish or tcsh would interpret the launcher inside its quotes")
	}
}

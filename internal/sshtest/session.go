package sshtest

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"
)

//go:embed sudo.sh
var sudoScript string

const idScript = `if [ "$*" = -u ]; then echo "$TEST_UID"; else PATH=${PATH#*:} exec id "$@"; fi`

func (s *Server) writeTools() error {
	bin := filepath.Join(s.dir, "bin")
	// While another goroutine forks, a file that is open for writing cannot be executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return errors.Join(
		os.Mkdir(bin, 0o755),
		os.WriteFile(filepath.Join(bin, "id"), []byte("#!/bin/sh\n"+idScript), 0o755),
		os.WriteFile(filepath.Join(bin, "sudo"), []byte("#!/bin/sh\n"+sudoScript), 0o755),
	)
}

func (s *Server) command(user, line string) *exec.Cmd {
	uid := "1000"
	if user == "root" {
		uid = "0"
	}
	sudo := s.options.Sudo
	cmd := exec.Command("sh", "-c", s.options.Profile+"\n"+`exec "$0" -c "$1"`, cmp.Or(s.options.Shell, "sh"), line)
	cmd.Dir = s.dir
	cmd.Env = []string{
		"PATH=" + filepath.Join(s.dir, "bin") + ":" + os.Getenv("PATH"), "HOME=" + s.dir,
		"INSTALLER_RUN_DIR=" + s.RunDir, "TEST_UID=" + uid, "TEST_SUDO_PASSWORD=" + sudo.Password,
		fmt.Sprint("TEST_SUDO_DENIED=", sudo.Denied), fmt.Sprint("TEST_SUDO_TTY=", sudo.RequireTTY),
		fmt.Sprint("TEST_SUDO_RUST=", sudo.Rust),
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = 100 * time.Millisecond
	return cmd
}

func (s *Server) session(open ssh.NewChannel, user string) {
	channel, requests, err := open.Accept()
	if err != nil {
		return
	}
	defer func() { _ = channel.Close() }()
	var tty *terminalRequest
	for request := range requests {
		var payload struct{ Text string }
		_ = ssh.Unmarshal(request.Payload, &payload)
		switch {
		case request.Type == "pty-req":
			tty = &terminalRequest{}
			_ = request.Reply(ssh.Unmarshal(request.Payload, tty) == nil, nil)
		case request.Type == "exec", request.Type == "shell":
			_ = request.Reply(true, nil)
			s.mu.Lock()
			s.commands = append(s.commands, payload.Text)
			s.mu.Unlock()
			cmd := s.command(user, cmp.Or(payload.Text, "exec sh"))
			if tty != nil {
				runOnTerminal(cmd, channel, *tty, requests)
			} else {
				go ssh.DiscardRequests(requests)
				run(cmd, channel)
			}
			if cmd.ProcessState != nil && cmd.ProcessState.Exited() {
				status := struct{ Code uint32 }{uint32(cmd.ProcessState.ExitCode())}
				_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(status))
			}
			return
		case request.Type == "subsystem" && !s.options.NoSFTP:
			_ = request.Reply(true, nil)
			go ssh.DiscardRequests(requests)
			s.Uploads.Add(1)
			// sshd starts a subsystem through the login shell, so the start-up files have their say.
			noise, _ := s.command(user, ":").Output()
			_, _ = channel.Write(noise)
			if server, err := sftp.NewServer(channel); err == nil {
				_ = server.Serve()
			}
			return
		default:
			_ = request.Reply(false, nil)
		}
	}
}

func run(cmd *exec.Cmd, channel ssh.Channel) {
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return
	}
	go func() {
		_, _ = io.Copy(input, channel)
		_ = input.Close()
	}()
	_ = cmd.Wait()
}

// terminalRequest is the payload of pty-req.
type terminalRequest struct {
	Type          string
	Columns, Rows uint32
	Rest          []byte `ssh:"rest"`
}

func followSize(master *os.File, requests <-chan *ssh.Request) {
	for request := range requests {
		var size struct{ Columns, Rows, Width, Height uint32 }
		if request.Type == "window-change" && ssh.Unmarshal(request.Payload, &size) == nil {
			resize(master, size.Columns, size.Rows)
		}
		_ = request.Reply(false, nil)
	}
}

// resize avoids File.Fd, after which Close would no longer end a read.
func resize(master *os.File, columns, rows uint32) {
	if raw, err := master.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(columns), Row: uint16(rows)})
		})
	}
}

func runOnTerminal(cmd *exec.Cmd, channel ssh.Channel, tty terminalRequest, requests <-chan *ssh.Request) {
	master, terminal, err := openTerminal()
	if err != nil {
		_, _ = fmt.Fprintln(channel, err)
		return
	}
	resize(master, tty.Columns, tty.Rows)
	go followSize(master, requests)
	cmd.Env = append(cmd.Env, "TERM="+tty.Type)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, terminal, terminal
	cmd.SysProcAttr.Setctty = true
	err = cmd.Start()
	_ = terminal.Close()
	go func() {
		_, _ = io.Copy(master, channel)
		_ = master.Close()
	}()
	if err == nil {
		_, _ = io.Copy(channel, master)
		_ = cmd.Wait()
	}
}

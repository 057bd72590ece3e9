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
	tty := false
	for request := range requests {
		var payload struct{ Text string }
		_ = ssh.Unmarshal(request.Payload, &payload)
		switch {
		case request.Type == "pty-req":
			tty = true
			_ = request.Reply(true, nil)
		case request.Type == "exec":
			_ = request.Reply(true, nil)
			go ssh.DiscardRequests(requests)
			s.mu.Lock()
			s.commands = append(s.commands, payload.Text)
			s.mu.Unlock()
			if tty {
				runOnTerminal(s.command(user, payload.Text), channel)
			} else {
				run(s.command(user, payload.Text), channel)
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

func runOnTerminal(cmd *exec.Cmd, channel ssh.Channel) {
	master, terminal, err := openTerminal()
	if err != nil {
		_, _ = fmt.Fprintln(channel, err)
		return
	}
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

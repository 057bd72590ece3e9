package ssh

import (
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"syscall"
	"time"
)

// proxyConn is the standard input and output of a ProxyCommand.
type proxyConn struct {
	net.Conn
	stop   context.CancelFunc
	exited chan struct{}
	stderr tail // read only once it has exited
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(text []byte) (int, error) {
	*t = append((*t)[max(0, len(*t)-4096):], text...)
	return len(text), nil
}

// localCommand prepares a program on this machine. Its children end with ctx too.
func localCommand(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	// In a session of its own it is spared the first Ctrl-C, after which steps in flight are to finish.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGHUP) }
	cmd.WaitDelay = time.Second
	return cmd
}

func startProxy(command, address string) (net.Conn, error) {
	ctx, stop := context.WithCancel(context.Background())
	p := &proxyConn{stop: stop, exited: make(chan struct{})}
	cmd := localCommand(ctx, "sh", "-c", "exec "+command)
	cmd.Stderr = &p.stderr
	output, outputEnd := io.Pipe()
	cmd.Stdout = outputEnd
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		return nil, fmt.Errorf("ProxyCommand: %w", err)
	}
	go func() {
		_ = cmd.Wait()
		_ = outputEnd.Close()
		close(p.exited)
	}()
	context.AfterFunc(ctx, func() { _ = output.Close() })
	p.Conn = bridge(struct {
		io.Reader
		io.WriteCloser
	}{output, input}, address)
	return p, nil
}

func (p *proxyConn) Close() error {
	p.stop()
	return p.Conn.Close()
}

// errorOutput returns what the command printed on standard error. Call it after Close.
func (p *proxyConn) errorOutput() string {
	<-p.exited
	return outputSuffix(p.stderr)
}

package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	cryptossh "golang.org/x/crypto/ssh"

	"installer/internal/remote"
)

var errClosed = errors.New("the connection is closed")

// timing holds the limits on waiting.
type timing struct {
	keepalive time.Duration // between probes of a quiet link
	silence   time.Duration // after which a link counts as dead
	login     time.Duration // for authentication, and again for the root shell
	reattach  time.Duration // for a host with a running job to come back
	retry     time.Duration // the first pause between attempts
}

// link is one authenticated SSH connection, watched for silence.
type link struct {
	client *cryptossh.Client
	timing timing
	life   context.Context // its cause says why the link ended
	fail   context.CancelCauseFunc
}

// watchedConn notes that the peer has sent something.
type watchedConn struct {
	net.Conn
	heard atomic.Bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(true)
	}
	return n, err
}

func newLink(client *cryptossh.Client, wire *watchedConn, t timing) *link {
	l := &link{client: client, timing: t}
	l.life, l.fail = context.WithCancelCause(context.Background())
	go func() {
		_ = client.Wait()
		l.fail(unreachable("the connection was lost"))
	}()
	go l.watch(wire)
	return l
}

// watch counts any byte as a sign of life, since on a slow line a probe queues behind uploads.
func (l *link) watch(wire *watchedConn) {
	defer func() { _ = wire.Close() }()
	ticker := time.NewTicker(l.timing.keepalive)
	defer ticker.Stop()
	var quiet time.Duration
	var probing atomic.Bool
	for {
		select {
		case <-l.life.Done():
			return
		case <-ticker.C:
		}
		if wire.heard.Swap(false) {
			quiet = 0
		} else if quiet += l.timing.keepalive; quiet >= l.timing.silence {
			l.fail(unreachable("no answer for %s", l.timing.silence))
		}
		if !probing.Swap(true) {
			go func() {
				_ = l.ping()
				probing.Store(false)
			}()
		}
	}
}

func (l *link) ping() error {
	_, _, err := l.client.SendRequest("keepalive@openssh.com", true, nil)
	return err
}

func (l *link) alive() bool { return l.life.Err() == nil }

func (l *link) close() { l.fail(errClosed) }

// explain replaces an error that merely follows from a cancelled call or a dead link.
func (l *link) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if l.ping() != nil {
		l.fail(unreachable("the connection was lost"))
		return context.Cause(l.life)
	}
	return err
}

// openSession tries again when refused, as sshd may still count a session that has just ended.
func (l *link) openSession(ctx context.Context) (cryptossh.Channel, error) {
	for pause := l.timing.retry; ; pause *= 2 {
		channel, requests, err := l.client.OpenChannel("session", nil)
		if err == nil {
			go cryptossh.DiscardRequests(requests)
			return channel, nil
		}
		_, refused := errors.AsType[*cryptossh.OpenChannelError](err)
		if !refused || pause > 16*l.timing.retry || !sleep(ctx, pause) {
			return nil, l.explain(ctx, fmt.Errorf("sshd refuses a session (MaxSessions): %w", err))
		}
	}
}

// dial opens a TCP connection from the far end.
func (l *link) dial(ctx context.Context, address string) (net.Conn, error) {
	far, err := l.client.DialContext(ctx, "tcp", address)
	if err == nil {
		return bridge(far, address), nil
	}
	refusal, refused := errors.AsType[*cryptossh.OpenChannelError](err)
	switch {
	case !refused:
		return nil, l.explain(ctx, err)
	case refusal.Reason == cryptossh.Prohibited:
		return nil, fmt.Errorf("%w to %s: see AllowTcpForwarding, PermitOpen and the options in authorized_keys",
			remote.ErrNoForwarding, address)
	}
	return nil, fmt.Errorf("connect to %s: %s", address, refusal.Message)
}

// bridge gives a stream what a channel or a process lacks: deadlines, and a Close that ends reads at once.
func bridge(far io.ReadWriteCloser, address string) net.Conn {
	near, inner := net.Pipe()
	go func() {
		_, _ = io.Copy(far, inner)
		_ = far.Close()
		_, _ = io.Copy(io.Discard, inner) // a writer must not block while the last bytes are read
	}()
	go func() {
		_, _ = io.Copy(inner, far)
		_ = inner.Close()
	}()
	return bridged{near, farAddress(address)}
}

type bridged struct {
	net.Conn
	address farAddress
}

func (b bridged) RemoteAddr() net.Addr { return b.address }

type farAddress string

func (farAddress) Network() string { return "tcp" }

func (a farAddress) String() string { return string(a) }

// sleep reports whether the pause ran its length.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}

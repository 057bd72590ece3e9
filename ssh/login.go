package ssh

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"time"

	cryptossh "golang.org/x/crypto/ssh"

	"installer/internal/remote"
)

// errDropped is how sshd sheds load beyond MaxStartups.
var errDropped = errors.New("the connection was closed before the handshake: " +
	"sshd is busy (MaxStartups), or this is not an SSH port")

// login connects to a hop and authenticates.
func (d *Dialer) login(ctx context.Context, h *hop) (*link, error) {
	trust, err := d.hostKeys.policy(h)
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(h.timeout)
	for pause := d.timing.retry; ; {
		auth, err := d.keys.credentials(h)
		if err != nil {
			return nil, err
		}
		l, err := d.handshake(ctx, h, trust, auth)
		switch {
		case err == nil || ctx.Err() != nil:
			return l, err
		case errors.Is(err, errDropped) && time.Now().Before(deadline):
			sleep(ctx, pause/2+rand.N(pause))
			pause = min(2*pause, 16*d.timing.retry)
		case errors.Is(err, errLockedKey):
			// Asked between attempts, since the server would not wait for the user to type.
			if err := d.keys.unlock(auth.wanted); err != nil {
				return nil, err
			}
		case errors.Is(err, remote.ErrHostKey) && trust.tryAnotherType():
		default:
			return nil, err
		}
	}
}

func (d *Dialer) handshake(ctx context.Context, h *hop, trust *trustPolicy, auth *credentials) (*link, error) {
	if h.proxyCommand != "" {
		select {
		case d.proxies <- struct{}{}:
			defer func() { <-d.proxies }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	raw, err := d.open(ctx, h)
	if err != nil {
		return nil, err
	}
	wire := &watchedConn{Conn: raw}
	timeout := time.NewTimer(h.timeout)
	defer timeout.Stop()

	var verified atomic.Bool
	var banner string
	var client *cryptossh.Client
	done := make(chan error, 1)
	go func() {
		conn, channels, requests, err := cryptossh.NewClientConn(wire, h.address, &cryptossh.ClientConfig{
			User:              h.user,
			AuthCallback:      auth.next,
			HostKeyAlgorithms: trust.algorithms,
			HostKeyCallback: func(_ string, _ net.Addr, key cryptossh.PublicKey) error {
				err := trust.check(key)
				if err == nil && !verified.Swap(true) {
					timeout.Reset(max(h.timeout, d.timing.login))
				}
				return err
			},
			BannerCallback: func(message string) error { banner = message; return nil },
		})
		if err == nil {
			client = cryptossh.NewClient(conn, channels, requests)
		}
		done <- err
	}()

	select {
	case err = <-done:
		if err == nil {
			return newLink(client, wire, d.timing), nil
		}
		err = handshakeError(err, verified.Load(), banner, auth)
	case <-timeout.C:
		err = unreachable("the port is open, but the SSH handshake timed out")
	case <-ctx.Done():
		err = ctx.Err()
	}
	_ = wire.Close()
	if proxy, ok := raw.(*proxyConn); ok && errors.Is(err, remote.ErrUnreachable) {
		stderr := proxy.errorOutput()
		if strings.Contains(stderr, "Permission denied") || strings.Contains(stderr, "Host key verification failed") {
			// Trying again would only get this machine banned by the bastion.
			return nil, fmt.Errorf("ProxyCommand was refused%s", stderr)
		}
		err = fmt.Errorf("%w (through ProxyCommand%s)", err, stderr)
	}
	return nil, err
}

func handshakeError(err error, verified bool, banner string, auth *credentials) error {
	if refusal, ok := errors.AsType[*hostKeyError](err); ok {
		return refusal
	}
	if _, ok := errors.AsType[*cryptossh.AlgorithmNegotiationError](err); ok {
		return err
	}
	switch {
	case !verified:
		return unreachable("%w", errDropped)
	case auth.wanted != nil:
		return errLockedKey
	case strings.Contains(banner, "System is booting up"), strings.Contains(banner, "System is going down"):
		return unreachable("it is starting or stopping, and permits no login")
	case strings.Contains(strings.ToLower(err.Error()), "too many authentication"):
		return fmt.Errorf("%w; the server allows no more attempts (MaxAuthTries), so name the right key with keyfile",
			auth.refusal())
	case errors.Is(err, errNoCredentials), strings.Contains(err.Error(), "ssh: disconnect"):
		return auth.refusal()
	}
	return unreachable("the connection was lost while logging in")
}

// open returns the stream on which a hop's sshd answers.
func (d *Dialer) open(ctx context.Context, h *hop) (net.Conn, error) {
	if h.proxyCommand != "" {
		return startProxy(h.proxyCommand, h.address)
	}
	if h.via == nil {
		conn, err := (&net.Dialer{Timeout: h.timeout}).DialContext(ctx, "tcp", h.address)
		if err != nil {
			return nil, unreachable("%w", err)
		}
		return conn, nil
	}
	bastion, err := d.jump(h.via).get(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.via.label, err)
	}
	ctx, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	conn, err := bastion.dial(ctx, h.address)
	switch {
	case err == nil:
		return conn, nil
	case errors.Is(err, remote.ErrNoForwarding), errors.Is(err, remote.ErrUnreachable):
		return nil, fmt.Errorf("%s: %w", h.via.label, err)
	case errors.Is(err, context.DeadlineExceeded):
		return nil, unreachable("from %s: no answer within %s", h.via.label, h.timeout)
	}
	return nil, unreachable("from %s: %w", h.via.label, err)
}

// jump returns the one connection to a bastion.
func (d *Dialer) jump(h *hop) *redialer[*link] {
	d.mu.Lock()
	defer d.mu.Unlock()
	id := h.id()
	if d.jumps[id] == nil {
		dial := func(ctx context.Context) (*link, error) { return d.login(ctx, h) }
		d.jumps[id] = &redialer[*link]{life: d.life, dial: dial}
	}
	return d.jumps[id]
}

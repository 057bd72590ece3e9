// Package ssh runs commands as root, uploads files and opens tunnels on hosts, over one connection each.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	cryptossh "golang.org/x/crypto/ssh"

	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/secret"
)

// Options configures a Dialer.
type Options struct {
	Gateways []inventory.Gateway
	// AcceptNewHostKeys records the key of an unknown host. A changed key is refused all the same.
	AcceptNewHostKeys bool
	// Passphrase asks for the passphrase of an encrypted key. It is nil when there is no terminal.
	Passphrase func(keyfile string) (secret.Value, error)
	// Warn receives what the user should know but need not stop for. It may be nil.
	Warn func(string)
}

// Dialer connects to hosts. They share its gateways, keys and passphrases. It is safe for concurrent use.
type Dialer struct {
	options  Options
	timing   timing
	life     context.Context
	end      context.CancelFunc
	resolver func() (*resolver, error)
	keys     *keyring
	hostKeys *hostKeys
	proxies  chan struct{} // slots for handshakes through a ProxyCommand

	mu     sync.Mutex
	jumps  map[string]*redialer[*link]
	warned sync.Map
}

// NewDialer returns a Dialer. It reads no file until the first Connect.
func NewDialer(options Options) *Dialer {
	d := &Dialer{
		options: options,
		timing: timing{
			keepalive: 4 * time.Second, silence: 20 * time.Second, login: 45 * time.Second,
			reattach: 90 * time.Second, retry: 100 * time.Millisecond,
		},
		// Each may be a connection to one bastion, whose sshd drops some beyond ten.
		proxies: make(chan struct{}, 8),
		jumps:   map[string]*redialer[*link]{},
	}
	d.life, d.end = context.WithCancel(context.Background())
	d.resolver = sync.OnceValues(func() (*resolver, error) { return newResolver(d.life, d.warnOnce) })
	d.keys = &keyring{
		life: d.life, passphrase: options.Passphrase, warn: d.warnOnce,
		files: map[string]*keyFile{}, agents: map[string][]cryptossh.Signer{},
	}
	d.hostKeys = &hostKeys{
		acceptNew: options.AcceptNewHostKeys, warn: d.warnOnce,
		files: map[string]*knownHosts{}, accepted: map[[2]string]cryptossh.PublicKey{},
	}
	return d
}

// Close ends every connection that the Dialer made.
func (d *Dialer) Close() { d.end() }

func (d *Dialer) warn(message string) {
	if d.options.Warn != nil {
		d.options.Warn(message)
	}
}

func (d *Dialer) warnOnce(message string) {
	if _, repeated := d.warned.LoadOrStore(message, true); !repeated {
		d.warn(message)
	}
}

// Connect logs in to a node and proves that commands run there as root.
func (d *Dialer) Connect(ctx context.Context, node inventory.Node) (remote.Conn, error) {
	target, err := d.route(ctx, node)
	if err != nil {
		return nil, err
	}
	who := account{user: target.user, password: cmp.Or(node.SudoPassword, node.Password)}
	life, end := context.WithCancel(d.life)
	c := &conn{dialer: d, name: node.Name, end: end}
	c.shells = &redialer[*shell]{life: life, dial: func(ctx context.Context) (*shell, error) {
		l, err := d.login(ctx, target)
		if err != nil {
			return nil, err
		}
		s, err := startShell(ctx, l, who)
		if errors.Is(err, errNeedsTTY) {
			who.tty = true
			s, err = startShell(ctx, l, who)
		}
		if err != nil {
			l.close()
		}
		return s, err
	}}
	if _, err := c.shells.get(ctx); err != nil {
		end()
		return nil, err
	}
	return c, nil
}

// conn is a remote.Conn that outlives its SSH connections.
type conn struct {
	dialer *Dialer
	name   string
	shells *redialer[*shell]
	end    context.CancelFunc
}

func (c *conn) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	if cmd.Job != "" {
		return c.runJob(ctx, cmd)
	}
	s, err := c.shells.get(ctx)
	if err != nil {
		return nil, err
	}
	return s.run(ctx, cmd)
}

func (c *conn) Dial(ctx context.Context, address string) (net.Conn, error) {
	s, err := c.shells.get(ctx)
	if err != nil {
		return nil, err
	}
	return s.link.dial(ctx, address)
}

func (c *conn) Close() error {
	c.end()
	return nil
}

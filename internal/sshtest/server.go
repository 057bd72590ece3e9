// Package sshtest is an SSH server for tests. It listens on loopback and runs the real sh as the current user,
// with stand-ins for id and sudo, so that no test needs root.
package sshtest

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"installer/internal/inventory"
)

// Options gives a server its habits. The zero value takes the key that Node names, and permits everything.
type Options struct {
	Listen       string       // 127.0.0.1:0 if empty
	HostKeys     []ssh.Signer // one new key if empty
	Password     string
	Interactive  bool // takes the password by keyboard-interactive only
	UserCA       ssh.PublicKey
	MaxAuthTries int
	MaxSessions  int
	DropFirst    int // connections to close unanswered, as beyond MaxStartups
	NoSFTP       bool
	NoForwarding bool
	Shell        string // the login shell; sh if empty
	Profile      string // shell text that runs before every command, like .bashrc
	Sudo         Sudo
}

// Sudo is how the stand-in for sudo behaves.
type Sudo struct {
	Password   string
	Denied     bool
	RequireTTY bool
	Rust       bool // prompts and complains as sudo-rs does
}

// Server is a running server.
type Server struct {
	// RunDir stands in for /run/installer.
	RunDir string
	// Key is the private key that the server takes, and Keyfile holds it.
	Key     ed25519.PrivateKey
	Keyfile string
	// Connections, Logins and Uploads count TCP connections, successful logins and SFTP sessions.
	Connections, Logins, Uploads atomic.Int32

	options  Options
	dir      string
	listener net.Listener
	down     atomic.Bool
	handlers sync.WaitGroup

	mu       sync.Mutex
	conns    []*wire
	commands []string
}

// NewKey returns a new key in both forms.
func NewKey(t testing.TB) (ed25519.PrivateKey, ssh.Signer) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	return key, signer
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Start starts a server that ends with the test. It skips the test where Linux's tools are missing.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	for _, tool := range []string{"flock", "setsid"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("this machine cannot stand in for a host: %v", err)
		}
	}
	if len(options.HostKeys) == 0 {
		_, key := NewKey(t)
		options.HostKeys = []ssh.Signer{key}
	}
	s := &Server{options: options, dir: t.TempDir()}
	s.RunDir, s.Keyfile = filepath.Join(s.dir, "run", "installer"), filepath.Join(s.dir, "key")
	must(t, os.Mkdir(filepath.Dir(s.RunDir), 0o755))
	must(t, s.writeTools())
	s.Key, _ = NewKey(t)
	block, err := ssh.MarshalPrivateKey(s.Key, "")
	must(t, err)
	must(t, os.WriteFile(s.Keyfile, pem.EncodeToMemory(block), 0o600))

	s.listener, err = (&net.ListenConfig{}).Listen(t.Context(), "tcp", cmp.Or(options.Listen, "127.0.0.1:0"))
	must(t, err)
	s.handlers.Go(s.accept)
	t.Cleanup(func() {
		_ = s.listener.Close()
		s.SetDown(true)
		s.handlers.Wait()
		s.awaitShells()
	})
	return s
}

// awaitShells waits for root shells to remove their directories. After a hangup a shell outlives its sudo,
// and would write where the test is cleaning up. One that was killed never does, hence the limit.
func (s *Server) awaitShells() {
	for limit := time.Now().Add(5 * time.Second); time.Now().Before(limit); time.Sleep(5 * time.Millisecond) {
		if left, _ := filepath.Glob(s.RunDir + ".*"); len(left) == 0 {
			return
		}
	}
}

// Address returns the server's host and port.
func (s *Server) Address() string { return s.listener.Addr().String() }

// Node returns a node that logs in as root with a key, and pins the host's key.
func (s *Server) Node() inventory.Node {
	host, port, _ := net.SplitHostPort(s.Address())
	number, _ := strconv.Atoi(port)
	return inventory.Node{Name: "node-" + port, ConnectTo: host, Login: inventory.Login{
		Username: "root", Keyfile: s.Keyfile, ConnectionPort: number,
		HostKey: string(ssh.MarshalAuthorizedKey(s.options.HostKeys[0].PublicKey())),
	}}
}

// Commands returns the command lines that clients have asked the login shell to run.
func (s *Server) Commands() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string(nil), s.commands...)
}

// Drop closes every connection.
func (s *Server) Drop() { s.each(func(w *wire) { _ = w.Close() }) }

// Cut silently loses all that is sent on the present connections, either way.
func (s *Server) Cut() { s.each(func(w *wire) { w.cut.Store(true) }) }

// SetDown makes the server drop all connections, present and future, or take them again.
func (s *Server) SetDown(down bool) {
	if s.down.Store(down); down {
		s.Drop()
	}
}

func (s *Server) each(do func(*wire)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.conns {
		do(w)
	}
}

type wire struct {
	net.Conn
	cut    atomic.Bool
	closed chan struct{}
	once   sync.Once
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if w.cut.Load() {
		<-w.closed
		return 0, io.EOF
	}
	return n, err
}

func (w *wire) Write(p []byte) (int, error) {
	if w.cut.Load() {
		return len(p), nil
	}
	return w.Conn.Write(p)
}

func (w *wire) Close() error {
	w.once.Do(func() { close(w.closed) })
	return w.Conn.Close()
}

func (s *Server) accept() {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		w := &wire{Conn: conn, closed: make(chan struct{})}
		s.mu.Lock()
		s.conns = append(s.conns, w)
		s.mu.Unlock()
		if int(s.Connections.Add(1)) <= s.options.DropFirst || s.down.Load() {
			_ = w.Close()
			continue
		}
		s.handlers.Go(func() { s.serve(w) })
	}
}

func (s *Server) config() *ssh.ServerConfig {
	o := s.options
	refuseUnless := func(ok bool) (*ssh.Permissions, error) {
		if !ok {
			return nil, errors.New("refused")
		}
		return &ssh.Permissions{}, nil
	}
	own, _ := ssh.NewPublicKey(s.Key.Public())
	checker := ssh.CertChecker{
		IsUserAuthority: func(key ssh.PublicKey) bool {
			return o.UserCA != nil && bytes.Equal(key.Marshal(), o.UserCA.Marshal())
		},
		UserKeyFallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return refuseUnless(bytes.Equal(key.Marshal(), own.Marshal()))
		},
	}
	config := &ssh.ServerConfig{MaxAuthTries: o.MaxAuthTries, PublicKeyCallback: checker.Authenticate}
	if o.Interactive {
		config.KeyboardInteractiveCallback = func(
			_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge,
		) (*ssh.Permissions, error) {
			answers, err := ask("", "", []string{"Passwort: "}, []bool{false})
			return refuseUnless(err == nil && answers[0] == o.Password)
		}
	} else if o.Password != "" {
		config.PasswordCallback = func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return refuseUnless(string(password) == o.Password)
		}
	}
	for _, key := range o.HostKeys {
		config.AddHostKey(key)
	}
	return config
}

func (s *Server) serve(w *wire) {
	defer func() { _ = w.Close() }()
	conn, channels, requests, err := ssh.NewServerConn(w, s.config())
	if err != nil {
		return
	}
	s.Logins.Add(1)
	go ssh.DiscardRequests(requests)
	var sessions atomic.Int32
	for request := range channels {
		switch {
		case request.ChannelType() == "direct-tcpip" && !s.options.NoForwarding:
			go forward(request)
		case request.ChannelType() == "session" && int(sessions.Load()) < cmp.Or(s.options.MaxSessions, math.MaxInt):
			sessions.Add(1)
			s.handlers.Go(func() {
				defer sessions.Add(-1)
				s.session(request, conn.User())
			})
		default:
			_ = request.Reject(ssh.Prohibited, "open failed")
		}
	}
}

func forward(request ssh.NewChannel) {
	var target struct {
		Host       string
		Port       uint32
		Origin     string
		OriginPort uint32
	}
	if ssh.Unmarshal(request.ExtraData(), &target) != nil || !net.ParseIP(target.Host).IsLoopback() {
		_ = request.Reject(ssh.Prohibited, "only loopback")
		return
	}
	far, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.ParseIP(target.Host), Port: int(target.Port)})
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, "Connection refused")
		return
	}
	defer func() { _ = far.Close() }()
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	go func() {
		_, _ = io.Copy(channel, far)
		_ = channel.Close()
	}()
	_, _ = io.Copy(far, channel)
}

package ssh

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	cryptossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"installer/internal/remote"
	"installer/internal/secret"
	"installer/internal/sshtest"
)

func listen(t *testing.T, network, address string, handle func(net.Conn)) net.Listener {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), network, address)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				handle(conn)
				_ = conn.Close()
			}()
		}
	}()
	return listener
}

// startAgent holds some useless keys, followed by the given ones.
func startAgent(t *testing.T, useless int, keys ...crypto.PrivateKey) {
	ring := agent.NewKeyring()
	for range useless {
		key, _ := sshtest.NewKey(t)
		must(t, ring.Add(agent.AddedKey{PrivateKey: key}))
	}
	for _, key := range keys {
		must(t, ring.Add(agent.AddedKey{PrivateKey: key}))
	}
	dir, err := os.MkdirTemp("", "agent") // short enough for a socket's name
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	listen(t, "unix", filepath.Join(dir, "s"), func(conn net.Conn) { _ = agent.ServeAgent(ring, conn) })
	t.Setenv("SSH_AUTH_SOCK", filepath.Join(dir, "s"))
}

func writeEncrypted(t *testing.T, file string, key crypto.PrivateKey) string {
	block, err := cryptossh.MarshalPrivateKeyWithPassphrase(key, "", []byte("open sesame"))
	must(t, err)
	return write(t, file, string(pem.EncodeToMemory(block)))
}

func certify(t *testing.T, authority cryptossh.Signer, key cryptossh.PublicKey, kind uint32, principal string) *cryptossh.Certificate {
	certificate := &cryptossh.Certificate{Key: key, CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: cryptossh.CertTimeInfinity}
	must(t, certificate.SignCert(rand.Reader, authority))
	return certificate
}

func TestPasswords(t *testing.T) {
	for _, interactive := range []bool{false, true} {
		server := sshtest.Start(t, sshtest.Options{Password: "letmein", Interactive: interactive, MaxAuthTries: 2, Sudo: sshtest.Sudo{Password: "letmein"}})
		d, node := newDialer(t, Options{}), server.Node()
		startAgent(t, 10)
		node.Username, node.Keyfile, node.Password = "admin", "", "letmein"
		connect(t, d, node)

		node.Password = "guess"
		err := refused(t, newDialer(t, Options{}), node, "login refused for admin", "tried the password")
		if errors.Is(err, remote.ErrUnreachable) || strings.Contains(err.Error(), "guess") || strings.Contains(err.Error(), node.Name) {
			t.Error(err)
		}
	}
}

func TestKeyFileProblemsAreNamed(t *testing.T) {
	server, other := sshtest.Start(t, sshtest.Options{}), sshtest.Start(t, sshtest.Options{})
	d, node := newDialer(t, Options{}), server.Node()
	for keyfile, want := range map[string]string{
		other.Keyfile:     "login refused for root: tried " + other.Keyfile,
		dotSSH("missing"): "no such file",
		"":                "no key or password to try",
		write(t, dotSSH("putty"), "PuTTY-User-Key-File-3"): "not a private key",
		write(t, dotSSH("key.pub"), node.HostKey):          "is a public key",
	} {
		node.Keyfile = keyfile
		_ = refused(t, d, node, want)
	}
}

func TestAgents(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{MaxAuthTries: 3})
	keyless := server.Node()
	keyless.Keyfile = ""

	t.Run("the key file goes before a crowd", func(t *testing.T) {
		d := newDialer(t, Options{})
		startAgent(t, 10)
		connect(t, d, server.Node())
		_ = refused(t, d, keyless, "login refused", "MaxAuthTries")
	})
	t.Run("alone", func(t *testing.T) {
		d := newDialer(t, Options{})
		startAgent(t, 1, server.Key)
		connect(t, d, keyless)
	})
	t.Run("empty, with a default identity", func(t *testing.T) {
		d := newDialer(t, Options{})
		startAgent(t, 0)
		write(t, dotSSH("id_ed25519"), read(server.Keyfile))
		connect(t, d, keyless)
	})
	t.Run("gone", func(t *testing.T) {
		var warning string
		d := newDialer(t, Options{Warn: func(message string) { warning = message }})
		t.Setenv("SSH_AUTH_SOCK", dotSSH("gone"))
		connect(t, d, server.Node())
		fails(t, errors.New(warning), "agent does not answer")
	})
	t.Run("holding the encrypted key", func(t *testing.T) {
		d, node := newDialer(t, Options{}), server.Node()
		startAgent(t, 10, server.Key)
		node.Keyfile = writeEncrypted(t, dotSSH("locked"), server.Key)
		connect(t, d, node)
	})
}

func TestEncryptedKey(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{})
	node := server.Node()
	node.Keyfile = writeEncrypted(t, filepath.Join(t.TempDir(), "locked"), server.Key)
	var asked atomic.Int32
	typing := func(answers ...secret.Value) Options {
		asked.Store(0)
		return Options{Passphrase: func(string) (secret.Value, error) { return answers[int(asked.Add(1)-1)%len(answers)], nil }}
	}

	_ = refused(t, newDialer(t, Options{}), node, "encrypted", "ssh-add")
	_ = refused(t, newDialer(t, typing("wrong")), node, "wrong passphrase")
	equal(t, server.Connections.Load(), 0)

	d := newDialer(t, typing("typo", "open sesame"))
	var group sync.WaitGroup
	for range 5 {
		group.Go(func() {
			if _, err := d.Connect(t.Context(), node); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	equal(t, asked.Load(), 2)

	// Of the default identities, only the one that the server takes is asked for.
	d = newDialer(t, typing("open sesame"))
	useless, _ := sshtest.NewKey(t)
	writeEncrypted(t, dotSSH("id_ed25519"), useless)
	write(t, dotSSH("id_rsa"), read(node.Keyfile))
	node.Keyfile = ""
	connect(t, d, node)
	equal(t, asked.Load(), 1)
}

func TestUserCertificate(t *testing.T) {
	_, authority := sshtest.NewKey(t)
	server, other := sshtest.Start(t, sshtest.Options{UserCA: authority.PublicKey()}), sshtest.Start(t, sshtest.Options{})
	node := server.Node()
	node.Keyfile = other.Keyfile
	d := newDialer(t, Options{})
	_ = refused(t, d, node, "login refused")

	public, err := cryptossh.NewPublicKey(other.Key.Public())
	must(t, err)
	write(t, node.Keyfile+"-cert.pub", string(cryptossh.MarshalAuthorizedKey(certify(t, authority, public, cryptossh.UserCert, "root"))))
	connect(t, d, node)
}

func TestSudoFailuresAreToldApart(t *testing.T) {
	for _, c := range []struct {
		sudo     sshtest.Sudo
		password secret.Value
		want     string
	}{
		{sshtest.Sudo{Password: "right"}, "other", "wrong sudo password for admin"},
		{sshtest.Sudo{Password: "right", Rust: true}, "other", "wrong sudo password for admin"},
		{sshtest.Sudo{Password: "right", RequireTTY: true}, "other", "wrong sudo password for admin"},
		{sshtest.Sudo{Password: "right"}, "", "set sudo_password"},
		{sshtest.Sudo{Password: "right", Rust: true}, "", "set sudo_password"},
		{sshtest.Sudo{Password: "right", Denied: true}, "right", "admin is not permitted to use sudo: admin is not in the sudoers file"},
		{sshtest.Sudo{Denied: true}, "", "not permitted"},
	} {
		node := sshtest.Start(t, sshtest.Options{Sudo: c.sudo}).Node()
		node.Username, node.SudoPassword = "admin", c.password
		if err := refused(t, newDialer(t, Options{}), node, c.want); errors.Is(err, remote.ErrUnreachable) {
			t.Error(err)
		}
	}
}

func TestLoginShellThatRefuses(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{Profile: "echo 'Your password has expired.' >&2; exit 1"})
	_ = refused(t, newDialer(t, Options{}), server.Node(), "login shell did not run sh: Your password has expired.")
}

func TestHostThatRefusesRootNamesTheWayIn(t *testing.T) {
	for user, want := range map[string]string{"rocky": "set username to rocky", "NONE": "set username to the image's own user"} {
		// The command never ends by itself, so only its words can end the wait.
		node := sshtest.Start(t, sshtest.Options{Profile: `echo 'Please login as the user "` + user + `" rather than the user "root".'; exec cat >/dev/null`}).Node()
		node.Username = "root"
		if err := refused(t, newDialer(t, Options{}), node, "does not let root log in", want); errors.Is(err, remote.ErrUnreachable) {
			t.Error(err)
		}
	}
	node := sshtest.Start(t, sshtest.Options{}).Node()
	node.Keyfile = sshtest.Start(t, sshtest.Options{}).Keyfile
	for user, hinted := range map[string]bool{"root": true, "admin": false} {
		node.Username = user
		err := refused(t, newDialer(t, Options{}), node, "login refused for "+user)
		equal(t, strings.Contains(err.Error(), "set username"), hinted)
	}
}

func TestUnreachableHosts(t *testing.T) {
	node := sshtest.Start(t, sshtest.Options{}).Node()
	node.ConnectionTimeout = 1
	silent := listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) { _, _ = new(bytes.Buffer).ReadFrom(conn) })
	node.ConnectionPort = silent.Addr().(*net.TCPAddr).Port
	d := newDialer(t, Options{})
	is(t, refused(t, d, node, "handshake timed out"), remote.ErrUnreachable)

	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	_, err := d.Connect(ctx, node)
	is(t, err, context.Canceled)

	must(t, silent.Close())
	is(t, refused(t, d, node, "connection refused"), remote.ErrUnreachable)
}

func TestDroppedHandshakesAreTriedAgain(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{DropFirst: 4})
	connect(t, newDialer(t, Options{}), server.Node())
	equal(t, server.Connections.Load(), 5)
}

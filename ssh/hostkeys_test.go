package ssh

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"net"
	"strings"
	"testing"

	cryptossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/sshtest"
)

func unpinned(server *sshtest.Server) inventory.Node {
	node := server.Node()
	node.HostKey = ""
	return node
}

func ecdsaKey(t *testing.T) cryptossh.Signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	signer, err := cryptossh.NewSignerFromKey(key)
	must(t, err)
	return signer
}

func entry(name string, key cryptossh.Signer) string {
	return name + " " + string(cryptossh.MarshalAuthorizedKey(key.PublicKey()))
}

func TestUnknownKeyIsRefusedThenRecordedThenKnown(t *testing.T) {
	for name, c := range map[string]struct{ listen, before, config string }{
		"no file":      {},
		"damaged line": {before: "host ssh-ed25519 AAAAC3"},
		"hashed":       {config: "HashKnownHosts yes"},
		"IPv6":         {listen: "[::1]:0"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.listen != "" {
				probe, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", c.listen)
				if err != nil {
					t.Skip(err)
				}
				must(t, probe.Close())
			}
			_, key := sshtest.NewKey(t)
			node := unpinned(sshtest.Start(t, sshtest.Options{Listen: c.listen, HostKeys: []cryptossh.Signer{key}}))
			d := newDialer(t, Options{})
			if c.before+c.config != "" {
				write(t, dotSSH("known_hosts"), c.before)
				write(t, dotSSH("config"), c.config)
			}
			is(t, refused(t, d, node, cryptossh.FingerprintSHA256(key.PublicKey()), "--accept-new-host-keys"), remote.ErrHostKey)
			equal(t, read(dotSSH("known_hosts")), c.before)

			accepting := sameUserDialer(t, Options{AcceptNewHostKeys: true})
			connect(t, accepting, node)
			connect(t, accepting, node)
			equal(t, strings.Count(read(dotSSH("known_hosts")), node.ConnectTo+"]"), map[bool]int{true: 1}[c.config == ""])
			connect(t, sameUserDialer(t, Options{}), node)
		})
	}
}

func TestKnownHostsAsUsersHaveThem(t *testing.T) {
	_, edwards := sshtest.NewKey(t)
	_, stranger := sshtest.NewKey(t)
	curve := ecdsaKey(t)
	server := sshtest.Start(t, sshtest.Options{HostKeys: []cryptossh.Signer{curve, edwards}})
	name := knownhosts.Normalize(server.Address())
	for content, want := range map[string]string{
		entry(name, edwards):                                                "",
		entry(name, curve):                                                  "",
		entry(knownhosts.HashHostname(name), curve):                         "",
		"cut ssh-rsa AAA\n" + entry(name, edwards):                          "",
		entry(name, stranger) + entry(name, edwards):                        "",
		"# mine\r\n" + strings.ReplaceAll(entry(name, curve), "\n", "\r\n"): "",
		"\n" + entry(name, stranger):                                        "known_hosts:2 records",
		entry(name, edwards) + entry("@revoked *", edwards):                 "revoked",
	} {
		d, node := newDialer(t, Options{AcceptNewHostKeys: true}), unpinned(server)
		node.KnownHosts = write(t, dotSSH("own/known_hosts"), content)
		before := server.Connections.Load()
		if want == "" {
			connect(t, d, node)
		} else {
			is(t, refused(t, d, node, want), remote.ErrHostKey)
		}
		equal(t, server.Connections.Load(), before+1)
		equal(t, read(node.KnownHosts), content)
	}
}

func TestKeyOfAnotherTypeIsAChangedKey(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{})
	d := newDialer(t, Options{AcceptNewHostKeys: true})
	write(t, dotSSH("known_hosts"), entry(knownhosts.Normalize(server.Address()), ecdsaKey(t)))
	is(t, refused(t, d, unpinned(server), "has changed"), remote.ErrHostKey)
}

func TestKeyThatChangesDuringARunIsFatalForGood(t *testing.T) {
	_, before := sshtest.NewKey(t)
	_, after := sshtest.NewKey(t)
	keys := []cryptossh.Signer{before}
	server := sshtest.Start(t, sshtest.Options{HostKeys: keys})
	conn := connect(t, newDialer(t, Options{AcceptNewHostKeys: true}), unpinned(server))
	keys[0] = after
	server.Drop()
	_, _ = conn.Run(t.Context(), remote.Command("true")) // may only notice the drop
	for range 2 {
		_, err := conn.Run(t.Context(), remote.Command("true"))
		is(t, err, remote.ErrHostKey)
	}
	equal(t, server.Connections.Load(), 2)
}

func TestPinnedKeys(t *testing.T) {
	_, edwards := sshtest.NewKey(t)
	_, stranger := sshtest.NewKey(t)
	curve := ecdsaKey(t)
	node := sshtest.Start(t, sshtest.Options{HostKeys: []cryptossh.Signer{edwards, curve}}).Node()
	d := newDialer(t, Options{AcceptNewHostKeys: true})
	for _, key := range []cryptossh.Signer{edwards, curve, stranger} {
		for _, node.HostKey = range []string{entry("", key), entry("scanned.example", key), cryptossh.FingerprintSHA256(key.PublicKey())} {
			if key == stranger {
				is(t, refused(t, d, node, "has changed", "host_key"), remote.ErrHostKey)
			} else {
				connect(t, d, node)
			}
		}
	}
	node.HostKey = "nonsense"
	_ = refused(t, d, node, "neither a public key")
}

func TestHostCertificates(t *testing.T) {
	_, key := sshtest.NewKey(t)
	authority := ecdsaKey(t)
	certified, err := cryptossh.NewCertSigner(certify(t, authority, key.PublicKey(), cryptossh.HostCert, "127.0.0.1"), key)
	must(t, err)
	signed := sshtest.Start(t, sshtest.Options{HostKeys: []cryptossh.Signer{key, certified}})
	unsigned := sshtest.Start(t, sshtest.Options{})

	d := newDialer(t, Options{})
	write(t, dotSSH("known_hosts"), entry("@cert-authority 127.*", authority))
	connect(t, d, unpinned(signed))
	_ = refused(t, d, unpinned(unsigned), "unknown host key")

	d = newDialer(t, Options{})
	write(t, dotSSH("known_hosts"), entry("@cert-authority 127.*", ecdsaKey(t)))
	_ = refused(t, d, unpinned(signed), "unknown host key")
}

func TestNamesMatchInAnyCase(t *testing.T) {
	_, key := sshtest.NewKey(t)
	_, former := sshtest.NewKey(t)
	node := unpinned(sshtest.Start(t, sshtest.Options{HostKeys: []cryptossh.Signer{key}}))
	for _, name := range []string{
		"Rack-A", "RACK-a", "other,R*-A", knownhosts.HashHostname("rack-a"), knownhosts.HashHostname("Rack-A"),
	} {
		for _, recorded := range []cryptossh.Signer{key, former} {
			d := newDialer(t, Options{AcceptNewHostKeys: true})
			write(t, dotSSH("config"), "HostKeyAlias Rack-A")
			content := "# Mine\n" + entry(name, recorded)
			file := write(t, dotSSH("known_hosts"), content)
			if recorded == key {
				connect(t, d, node)
			} else {
				is(t, refused(t, d, node, "has changed", file+":2 records"), remote.ErrHostKey)
			}
			equal(t, read(file), content)
		}
	}
}

// One operation checks one host of 5,000.
func BenchmarkHashedKnownHosts(b *testing.B) {
	const hosts = 5000
	_, key := sshtest.NewKey(b)
	file := b.TempDir() + "/known_hosts"
	for i := range hosts {
		if err := appendLine(file, entry(knownhosts.HashHostname(fmt.Sprint("n", i)), key)); err != nil {
			b.Fatal(err)
		}
	}
	keys := hostKeys{files: map[string]*knownHosts{}}
	for i := 0; b.Loop(); i += 1999 {
		trust, err := keys.policy(&hop{knownHosts: []string{file}, keyAddresses: []string{fmt.Sprint("n", i%hosts, ":22")}})
		if err != nil || trust.check(key.PublicKey()) != nil {
			b.Fatal("the host is not known", err)
		}
	}
}

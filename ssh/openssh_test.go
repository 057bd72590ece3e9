package ssh

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	cryptossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"installer/internal/inventory"
	"installer/internal/sshtest"
)

// comparison is a configuration that both ssh and the dialer try. In its texts, ONE, TWO and DOOR are sshd's ports.
type comparison struct {
	config string
	// files are in the home folder. KEY-A and KEY-B are let in, and KEY-C is not. HOSTKEY is sshd's; CA signs it on TWO.
	files map[string]string
	// The host is "node" unless alias is set. username and port are the inventory's, and ssh's -l and -p.
	alias, username, port string
	strict                bool
	// want is each login as user:port:key, or "refused", then each line that is added to a file.
	// It is empty where the version of ssh decides.
	want string
	// since is the first OpenSSH that knows the configuration, as 100 * major + minor.
	since int
}

const (
	direct   = "HostName 127.0.0.1\nPort ONE\n"
	door     = "Host door\nHostName 127.0.0.1\nPort DOOR\n"
	recorded = " .ssh/known_hosts+[127.0.0.1]:ONE"
	doorToo  = " .ssh/known_hosts+[127.0.0.1]:DOOR"
)

var comparisons = map[string]comparison{
	"nothing for the host": {config: "Host other\nUser alice", alias: "127.0.0.1", port: "ONE", want: "root:ONE:A" + recorded},
	"a Host block": {
		config: "Host n?de !other\n" + direct + "User alice\nIdentityFile ~/b", files: map[string]string{"b": "KEY-B"},
		want: "alice:ONE:B" + recorded,
	},
	"Host minds case":       {config: "Host NODE\nUser alice\nHost *\n" + direct, want: "root:ONE:A" + recorded},
	"the inventory wins":    {config: "HostName 127.0.0.1\nPort TWO\nUser alice", username: "bob", port: "ONE", want: "bob:ONE:A" + recorded},
	"the local user's name": {config: direct + "User me", want: "me:ONE:A" + recorded},
	"that name elsewhere":   {config: direct + "Host other\nUser me\nMatch host other\nUser me", want: "root:ONE:A" + recorded},
	"an unknown user":       {config: direct + "User carol", want: "refused" + recorded},
	"a misspelt keyword":    {config: direct + "Usr alice", want: "refused"},
	"Include": {
		config: "Include conf.d/* ~/missing", want: "bob:ONE:A" + recorded,
		files: map[string]string{".ssh/conf.d/.swap": "User alice", ".ssh/conf.d/work": direct + "User bob"},
	},
	"Include with a token": {config: "Include %n.conf", files: map[string]string{".ssh/node.conf": direct}, since: 909, want: "root:ONE:A" + recorded},
	"User with a variable": {config: direct + "User ${WHO}", since: 1000, want: "alice:ONE:A" + recorded},

	"Match final comes last":    {config: "Match final\nUser bob\nPort ONE\nHost node\nHostName 127.0.0.1\nUser alice", want: "alice:ONE:A" + recorded},
	"Match final sees HostName": {config: "Match final host 127.0.0.1\nUser bob\nHost node\n" + direct, want: "bob:ONE:A" + recorded},
	"Host in the final pass":    {config: "Host 127.*\nUser me\nHost node\n" + direct + "Match final", want: "me:ONE:A" + recorded},
	"Match exec":                {config: direct + "Match exec false\nUser alice\nMatch exec \"test %n = node\"\nUser bob", want: "bob:ONE:A" + recorded},
	"Match exec fetches a key": {
		config: direct + "IdentityFile ~/key\nMatch exec \"mv %d/b %d/key\"", files: map[string]string{"b": "KEY-B"},
		want: "root:ONE:B" + recorded,
	},
	"Match user, by default": {config: "HostName 127.0.0.1\nMatch user me\nPort TWO\nMatch user root\nPort ONE", want: "root:ONE:A" + recorded},
	"Match user, as given":   {config: "HostName 127.0.0.1\nMatch user bob localuser me\nPort ONE", username: "bob", want: "bob:ONE:A" + recorded},
	"Match tagged":           {config: "Host node\nTag lab\nMatch tagged lab\n" + direct, since: 904, want: "root:ONE:A" + recorded},
	"CanonicalizeHostname": {
		config: door + "Host node\nCanonicalizeHostname always\nCanonicalDomains lab.test\nHost *.lab.test\nPort ONE\nUser bob\nProxyJump door",
		want:   "bob:ONE:A me:DOOR:A" + doorToo + " .ssh/known_hosts+[node.lab.test]:ONE",
	},
	"Match canonical": {config: direct + "CanonicalizeHostname yes\nMatch canonical\nUser bob", want: "bob:ONE:A" + recorded},

	"the order of default keys": {config: direct, files: map[string]string{".ssh/id_rsa": "KEY-B"}, want: "root:ONE:B" + recorded},
	"the second key": {
		config: direct + "IdentityFile ~/missing\nIdentityFile ~/c\nIdentityFile \"~/my b\"",
		files:  map[string]string{"c": "KEY-C", "my b": "KEY-B"}, want: "root:ONE:B" + recorded,
	},
	"a wrong key, and no default": {config: direct + "IdentityFile ~/c", files: map[string]string{"c": "KEY-C"}, want: "refused" + recorded},
	"IdentityFile none":           {config: direct + "IdentityFile none", want: "refused" + recorded},
	"tokens in IdentityFile": {
		config: direct + "HostKeyAlias Stable\nIdentityFile %d/%k-%n-%h-%p-%r-%u-%i-%l-%L-%%h-${WHO}",
		files:  map[string]string{"stable-node-127.0.0.1-ONE-root-me-UID-LONG-SHORT-%h-alice": "KEY-B"},
		want:   "root:ONE:B .ssh/known_hosts+stable",
	},
	"an unknown token":  {config: direct + "IdentityFile ~/%z", want: "refused"},
	"an unset variable": {config: direct + "IdentityFile ${NEVER_SET}/key", want: "refused"},
	"CertificateFile": {
		config: direct + "User alice\nIdentityFile ~/c\nCertificateFile ~/%r.cert",
		files:  map[string]string{"c": "KEY-C", "alice.cert": "CERTIFICATE"}, want: "alice:ONE:C" + recorded,
	},
	"IdentityAgent":               {config: direct + "IdentityFile ~/missing\nIdentityAgent ${AGENT}", want: "root:ONE:B" + recorded},
	"IdentityAgent, the old form": {config: direct + "IdentityFile ~/missing\nIdentityAgent $AGENT", want: "root:ONE:B" + recorded},
	"IdentitiesOnly":              {config: direct + "IdentityAgent $AGENT\nIdentitiesOnly true", want: "root:ONE:A" + recorded},

	"a file for each host": {config: direct + "UserKnownHostsFile ~/.ssh/%k", want: "root:ONE:A .ssh/node+[127.0.0.1]:ONE"},
	"tokens in UserKnownHostsFile": {
		config: direct + "UserKnownHostsFile %d/%r-%i-%l-%%k-${WHO}", want: "root:ONE:A root-UID-LONG-%k-alice+[127.0.0.1]:ONE",
	},
	"the connection's hash": {config: door + "Host node\nProxyJump door\nUserKnownHostsFile ~/%C\nUser bob\n" + direct},
	"the jump host's name": {
		config: door + "Host node\nProxyJump bob@door\nUserKnownHostsFile ~/via-%j\n" + direct, since: 906,
		want: "root:ONE:A bob:DOOR:A" + doorToo + " via-door+[127.0.0.1]:ONE",
	},
	"the first file takes a key": {config: direct + `UserKnownHostsFile "~/my hosts" ~/more`, want: "root:ONE:A my hosts+[127.0.0.1]:ONE"},
	"the second file knows it": {
		config: direct + `UserKnownHostsFile ~/first "~/my hosts"`, strict: true,
		files: map[string]string{"my hosts": "[127.0.0.1]:ONE HOSTKEY"}, want: "root:ONE:A",
	},
	"the second global file": {
		config: direct + "GlobalKnownHostsFile ~/one ~/%h", files: map[string]string{"%h": "[127.0.0.1]:ONE HOSTKEY"}, want: "root:ONE:A",
	},
	"known_hosts2":     {config: direct, files: map[string]string{".ssh/known_hosts2": "[127.0.0.1]:ONE HOSTKEY"}, want: "root:ONE:A"},
	"no file at all":   {config: direct + "UserKnownHostsFile none", want: "refused"},
	"/dev/null":        {config: direct + "UserKnownHostsFile /dev/null", want: "root:ONE:A"},
	"HashKnownHosts":   {config: direct + "HashKnownHosts yes", want: "root:ONE:A .ssh/known_hosts+hashed:[127.0.0.1]:ONE"},
	"an unknown host":  {config: direct, strict: true, want: "refused"},
	"a changed key":    {config: direct, files: known("[127.0.0.1]:ONE OTHER"), want: "refused"},
	"another port":     {config: direct, files: known("[127.0.0.1]:TWO HOSTKEY"), strict: true, want: "refused"},
	"no port":          {config: direct, files: known("127.0.0.1 HOSTKEY"), want: "root:ONE:A"},
	"no port, hashed":  {config: direct, files: known("HASHED HOSTKEY"), strict: true, want: "root:ONE:A"},
	"no port, another": {config: direct, files: known("127.0.0.1 OTHER"), want: "root:ONE:A" + recorded},
	"no port, strict":  {config: direct, files: known("127.0.0.1 OTHER"), strict: true, want: "refused"},
	"no port, changed": {config: direct, files: known("127.0.0.1 HOSTKEY\n[127.0.0.1]:ONE OTHER"), want: "refused"},
	"no port, revoked": {config: direct, files: known("127.0.0.1 HOSTKEY\n@revoked * HOSTKEY"), want: "refused"},
	"no port, a CA":    {config: "Port TWO\n" + direct, files: known("@cert-authority 127.0.0.1 CA"), want: "root:TWO:A"},
	"a wildcard":       {config: direct, files: known("127.0.* HOSTKEY"), strict: true, want: "root:ONE:A"},
	"HostKeyAlias":     {config: direct + "HostKeyAlias Stable", files: known("stable HOSTKEY"), strict: true, want: "root:ONE:A"},
	"only the alias":   {config: direct + "HostKeyAlias stable", files: known("127.0.0.1 HOSTKEY"), strict: true, want: "refused"},
	"an alias's port":  {config: direct + "HostKeyAlias [old]:2222", files: known("[old]:2222 HOSTKEY"), strict: true, want: "root:ONE:A"},

	"ProxyJump to an address": {
		config: "Host node\nProxyJump ssh://bob@127.0.0.1:DOOR\n" + direct, want: "root:ONE:A bob:DOOR:A" + doorToo + recorded,
	},
	"a jump host's own Match": {
		config: door + "Host node\nProxyJump door,alice@127.0.0.1:TWO\n" + direct + "Match exec \"test %n = door\"\nUser bob\nIdentityFile ~/b",
		files:  map[string]string{"b": "KEY-B"},
		want:   "root:ONE:A alice:TWO:A bob:DOOR:B" + doorToo + " .ssh/known_hosts+[127.0.0.1]:TWO" + recorded,
	},
	"ProxyJump none": {config: "ProxyJump none\n" + direct + "Host *\nProxyJump door", want: "root:ONE:A" + recorded},
	"ProxyCommand": {
		config: door + "Host node\nProxyCommand ssh -l %k -W %h:%p door\nHostKeyAlias alice\n" + direct,
		want:   "root:ONE:A alice:DOOR:A" + doorToo + " .ssh/known_hosts+alice",
	},
}

func known(lines string) map[string]string { return map[string]string{".ssh/known_hosts": lines} }

// bench is the real sshd, and a home folder that both ssh and the dialer take for the local user's.
type bench struct {
	sshd   *sshtest.OpenSSH
	home   string
	values *strings.Replacer
	keys   map[string]string // names, by fingerprint
}

func newBench(t *testing.T) *bench {
	b := &bench{home: t.TempDir(), keys: map[string]string{}}
	private, public, signers := map[string]string{}, map[string]string{}, map[string]cryptossh.Signer{}
	for _, name := range []string{"A", "B", "C", "HOSTKEY", "OTHER", "CA"} {
		key, signer := sshtest.NewKey(t)
		block, err := cryptossh.MarshalPrivateKey(key, "")
		must(t, err)
		private[name], public[name] = string(pem.EncodeToMemory(block)), strings.TrimSpace(entry("", signer))
		signers[name], b.keys[cryptossh.FingerprintSHA256(signer.PublicKey())] = signer, name
		if name == "B" {
			startAgent(t, 0, key)
		}
	}
	signed := func(name string, kind uint32, principal string) string {
		return string(cryptossh.MarshalAuthorizedKey(certify(t, signers["CA"], signers[name].PublicKey(), kind, principal)))
	}
	hosts := []string{"node.lab.test"}
	b.sshd = sshtest.StartOpenSSH(t, sshtest.OpenSSHOptions{
		Ports: 3, Certified: 1, Users: []string{"root", "me", "alice", "bob"}, Hosts: hosts,
		AuthorizedKeys: public["A"] + "\n" + public["B"] + "\ncert-authority " + public["CA"] + "\n",
		HostKey:        private["HOSTKEY"], HostCertificate: signed("HOSTKEY", cryptossh.HostCert, "127.0.0.1"),
	})
	me := user.User{Username: "me", Uid: strconv.Itoa(os.Getuid()), Gid: strconv.Itoa(os.Getgid()), HomeDir: b.home}
	beLocalUser(t, me)
	for _, variable := range append(sshtest.Accounts(t, t.TempDir(), []user.User{me}, hosts),
		"HOME="+b.home, "SHELL=/bin/sh", "WHO=alice", "AGENT="+os.Getenv("SSH_AUTH_SOCK"), "SSH_AUTH_SOCK=") {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	machine, err := os.Hostname()
	must(t, err)
	b.values = strings.NewReplacer(
		"ONE", strconv.Itoa(b.sshd.Ports[0]), "TWO", strconv.Itoa(b.sshd.Ports[1]), "DOOR", strconv.Itoa(b.sshd.Ports[2]),
		"KEY-A", private["A"], "KEY-B", private["B"], "KEY-C", private["C"], "CERTIFICATE", signed("C", cryptossh.UserCert, "alice"),
		"HOSTKEY", public["HOSTKEY"], "OTHER", public["OTHER"], " CA", " "+public["CA"], "HASHED", knownhosts.HashHostname("127.0.0.1"),
		"UID", me.Uid, "LONG", machine, "SHORT", strings.Split(machine, ".")[0],
	)
	return b
}

// try gives a client a new home folder, and describes what it has done.
func (b *bench) try(t *testing.T, c comparison, login func() error) string {
	must(t, os.RemoveAll(b.home))
	// The dialer reads none of the first lines. The last ones come before the machine's own ssh_config.
	write(t, dotSSH("config"), "BatchMode yes\nCheckHostIP no\nUpdateHostKeys no\n"+
		"StrictHostKeyChecking "+map[bool]string{true: "yes", false: "accept-new"}[c.strict]+"\n"+
		b.values.Replace(c.config)+"\nHost *\nHashKnownHosts no\nGlobalKnownHostsFile none\n")
	write(t, dotSSH("id_ed25519"), b.values.Replace("KEY-A"))
	for name, content := range c.files {
		write(t, filepath.Join(b.home, b.values.Replace(name)), b.values.Replace(content)+"\n")
	}
	before := b.hostLines(t)
	var facts []string
	if err := login(); err != nil {
		t.Log(err)
		facts = append(facts, "refused")
	}
	for _, accepted := range b.sshd.Logins() {
		facts = append(facts, fmt.Sprintf("%s:%d:%s", accepted.User, accepted.Port, b.keys[accepted.Fingerprint]))
	}
	return strings.Join(append(facts, b.hostLines(t)[len(before):]...), " ")
}

// hostLines lists the names under which sshd's key is recorded, as file+name.
func (b *bench) hostLines(t *testing.T) (lines []string) {
	must(t, fs.WalkDir(os.DirFS(b.home), ".", func(file string, _ fs.DirEntry, err error) error {
		for line := range strings.Lines(read(filepath.Join(b.home, file))) {
			if name, ok := strings.CutSuffix(line, b.values.Replace(" HOSTKEY\n")); ok {
				lines = append(lines, file+"+"+unhash(name, b.values.Replace("[127.0.0.1]:ONE")))
			}
		}
		return err
	}))
	return lines
}

func unhash(name, candidate string) string {
	if parts := strings.Split(name, "|"); len(parts) == 4 {
		salt, _ := base64.StdEncoding.DecodeString(parts[2])
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(candidate))
		if base64.StdEncoding.EncodeToString(mac.Sum(nil)) == parts[3] {
			return "hashed:" + candidate
		}
	}
	return name
}

func TestLoginsAreThoseOfOpenSSH(t *testing.T) {
	needSSH(t)
	b, version := newBench(t), newOpenSSH(t.Context(), "ssh").version()
	for name, c := range comparisons {
		t.Run(name, func(t *testing.T) {
			if version < c.since {
				t.Skip("this ssh is too old")
			}
			node := inventory.Node{ConnectTo: cmp.Or(c.alias, "node"), Login: inventory.Login{Username: c.username}}
			args := []string{node.ConnectTo, "true"}
			if c.username != "" {
				args = slices.Insert(args, 0, "-l", c.username)
			} else if strings.HasPrefix(c.want, "root:") {
				// The one intended difference: where nothing names a user, the installer is root.
				args = slices.Insert(args, 0, "-l", "root")
			}
			if port := b.values.Replace(c.port); port != "" {
				node.ConnectionPort, _ = strconv.Atoi(port)
				args = slices.Insert(args, 0, "-p", port)
			}
			theirs := b.try(t, c, func() error {
				if output, err := exec.CommandContext(t.Context(), "ssh", args...).CombinedOutput(); err != nil {
					return fmt.Errorf("ssh: %w: %s", err, output)
				}
				return nil
			})
			ours := b.try(t, c, func() error {
				session, err := sameUserDialer(t, Options{AcceptNewHostKeys: !c.strict}).Login(t.Context(), node)
				if err == nil {
					_, err = session.Run(t.Context(), "true")
				}
				return err
			})
			equal(t, ours, theirs)
			if c.want != "" {
				equal(t, ours, b.values.Replace(c.want))
			} else {
				equal(t, strings.HasPrefix(ours, "bob:"), true)
			}
		})
	}
}

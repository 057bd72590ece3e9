package ssh

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"installer/internal/inventory"
)

func needSSH(t testing.TB) string {
	program, err := exec.LookPath("ssh")
	if err != nil {
		t.Skip("openssh-client is not installed")
	}
	return program
}

func beLocalUser(t *testing.T, account user.User) {
	before := localUser
	t.Cleanup(func() { localUser = before })
	localUser = func() user.User { return account }
}

// standIn puts a script first in PATH as ssh, and returns a function that lists the arguments of each run.
func standIn(t *testing.T, script string) (runs func() []string) {
	dir := t.TempDir()
	must(t, os.Chmod(write(t, filepath.Join(dir, "ssh"), "#!/bin/sh\necho \"$*\" >>\"$0.log\"\n"+script), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	return func() []string {
		return strings.FieldsFunc(read(dir+"/ssh.log"), func(r rune) bool { return r == '\n' })
	}
}

func watchSSH(t *testing.T) (runs func() []string) { return standIn(t, "exec "+needSSH(t)+` "$@"`) }

func routeTo(t *testing.T, d *Dialer, alias string) *hop {
	t.Helper()
	h, err := d.route(t.Context(), inventory.Node{ConnectTo: alias})
	must(t, err)
	return h
}

func TestConfigAsUsersWriteIt(t *testing.T) {
	for _, installed := range []bool{true, false} {
		t.Run(fmt.Sprint("ssh installed: ", installed), func(t *testing.T) {
			if installed {
				needSSH(t)
			} else {
				t.Setenv("PATH", "")
			}
			d := newDialer(t, Options{Warn: func(message string) { t.Error(message) }})
			write(t, dotSSH("conf.d/work"), "Host included\n  Port=2201\nHost never\n")
			write(t, dotSSH("config"), strings.ReplaceAll(`Include conf.d/* ~/missing
Match final host *.example
	Port 2203
Host	web*	!web9 # comment
	hostname = %h.Example
	User deploy
	IdentityFile "~/my keys/%r"
	ProxyJump none
Match host *.example,other user deploy
	Port 2202
Host aliased
	HostKeyAlias Stable
	UserKnownHostsFile "~/o ne" %d/%k
	IdentityAgent ~/%%h
Host loop
	ProxyJump around
Host around
	ProxyJump loop
Host web9
	ProxyCommand false
`, "\n", "\r\n"))
			home := os.Getenv("HOME")
			for _, c := range []struct {
				node inventory.Node
				want string
			}{
				{inventory.Node{ConnectTo: "plain"}, "root plain:22 [] "},
				{inventory.Node{ConnectTo: "0::1"}, "root [::1]:22 [] "},
				{inventory.Node{ConnectTo: "included"}, "root included:2201 [] "},
				{inventory.Node{ConnectTo: "web1"}, "deploy web1.example:2202 [" + home + "/my keys/deploy] "},
				{inventory.Node{ConnectTo: "web9", Login: inventory.Login{ConnectionPort: 7}}, "root web9:7 [] false"},
			} {
				h, err := d.route(t.Context(), c.node)
				must(t, err)
				equal(t, fmt.Sprintf("%s %s %s %s", h.user, h.address, h.identities, h.proxyCommand), c.want)
				equal(t, h.recordIn, dotSSH("known_hosts"))
			}
			h, err := d.route(t.Context(), inventory.Node{ConnectTo: "web1", Login: inventory.Login{Username: "own"}})
			must(t, err)
			equal(t, h.user+" "+h.address+" "+h.identities[0], "own web1.example:2203 "+home+"/my keys/own")
			h = routeTo(t, d, "aliased")
			equal(t, [4]string{h.keyAddresses[0], h.recordIn, h.knownHosts[1], h.agent},
				[4]string{"stable:22", home + "/o ne", home + "/stable", home + "/%h"})
			_ = refused(t, d, inventory.Node{ConnectTo: "loop"}, "form a loop")
		})
	}
}

func TestWhatCannotBeHonouredIsNamed(t *testing.T) {
	for name, arrange := range map[string]func(*testing.T){
		"no ssh":     func(t *testing.T) { t.Setenv("PATH", "") },
		"no account": func(t *testing.T) { standIn(t, "echo No user exists for uid 1234 >&2; exit 255") },
	} {
		t.Run(name, func(t *testing.T) {
			arrange(t)
			var warnings []string
			d := newDialer(t, Options{Warn: func(message string) { warnings = append(warnings, message) }})
			write(t, dotSSH("config"), "CanonicalizeHostname yes\nInclude ${TEAM}/config\nRevokedHostKeys ~/revoked\nPort 2200\n"+
				"Match exec true\nUser skipped\nMatch host other exec false\nUser other\n")
			for _, alias := range []string{"cp1", "cp2"} {
				h := routeTo(t, d, alias)
				equal(t, h.user+"@"+h.address, "root@"+alias+":2200")
			}
			equal(t, len(warnings), 4)
			fails(t, errors.New(strings.Join(warnings, "\n")), "config:1: `canonicalizehostname yes` needs OpenSSH's ssh",
				"config:2: `include ${TEAM}/config`", "config:5: `match exec true`", "RevokedHostKeys")
		})
	}
}

func TestSSHRunsOnlyForHostsThatMayDiffer(t *testing.T) {
	const hosts = 12
	for config, want := range map[string]struct {
		runs int
		last string
	}{
		"":                                     {0, "root@n11:22"},
		"Host git\nUser git\nHostName example": {0, "root@n11:22"},
		"Match host git exec true\nUser git":   {0, "root@n11:22"},
		"User ops\nMatch final all\nPort 2":    {1, "ops@n11:2"},
		"Host n1*\nPort 2\nHost *\nUser ops":   {2, "ops@n11:2"},
		"Host n*\nProxyJump door\nHost door\nHostName example": {2, "root@n11:22"},
		"HostName %h.example":                  {hosts, "root@n11.example:22"},
		"Match exec \"test %h = n11\"\nPort 2": {hosts, "root@n11:2"},
	} {
		t.Run(config, func(t *testing.T) {
			runs, d := watchSSH(t), newDialer(t, Options{})
			write(t, dotSSH("config"), config+"\n")
			var group sync.WaitGroup
			for i := range 2 * hosts {
				group.Go(func() {
					alias := "n" + strconv.Itoa(i%hosts)
					if h, err := d.route(t.Context(), inventory.Node{ConnectTo: alias}); err != nil || !strings.HasPrefix(h.address, alias) {
						t.Error(alias, h, err)
					}
				})
			}
			group.Wait()
			h := routeTo(t, d, "n11")
			equal(t, h.user+"@"+h.address, want.last)
			equal(t, len(runs()), want.runs)
		})
	}
}

// An answer that is shared, or worked out with no ssh, must be the one that ssh gives for that very host.
func TestShortCutsAgreeWithSSH(t *testing.T) {
	needSSH(t)
	headers := []string{
		"Host *", "Host cp?", "Host * !cp1", "Host CP* w1", "Host 10.*", "Host *.example", "Host ::1", "Match all", "Match final",
		"Match final host cp*,!cp2", "Match !final originalhost w*", "Match host CP1,10.0.0.2", "Match user ops host w2",
		"Match !user ops", "Match canonical host *.example",
	}
	lines := []string{
		"User ops", "User dev", "Port 2", "Port 3", "HostName %h.example", "HostName cp1", "IdentityFile /k/%n", "IdentityFile /k/b",
		"HostKeyAlias a", "UserKnownHostsFile /h/%k", "UserKnownHostsFile /h/a /h/b", "ProxyCommand via %h", "HashKnownHosts yes",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 25 {
		var config string
		for range 4 {
			config += headers[random.IntN(len(headers))] + "\n" + lines[random.IntN(len(lines))] + "\n"
		}
		usual := newDialer(t, Options{})
		write(t, dotSSH("config"), config)
		always, never := sameUserDialer(t, Options{}), sameUserDialer(t, Options{})
		r, err := always.resolver()
		must(t, err)
		r.blind = true
		r, err = never.resolver()
		must(t, err)
		if !strings.Contains(config, "!final") { // whether that causes a final pass depends on the version
			r.ssh = nil
		}
		for _, alias := range []string{"cp1", "cp2", "CP3", "w1", "w2", "10.0.0.1", "10.0.0.2", "0::1"} {
			outline := func(d *Dialer) string {
				h := routeTo(t, d, alias)
				h.knownHosts = h.knownHosts[:len(h.knownHosts)-2] // the global ones depend on the build
				return fmt.Sprintf("%+v", *h)
			}
			want := outline(always)
			for _, d := range []*Dialer{usual, never} {
				if got := outline(d); got != want {
					t.Fatalf("%s\ngot  %s\nwant %s", config, got, want)
				}
			}
		}
	}
}

func TestSSHOfAnotherBuildIsAlwaysAsked(t *testing.T) {
	// Like OpenSSH before 8.3, it expands nothing.
	runs := standIn(t, `printf 'user me\nhostname 192.0.2.1\nport 2200\nuserknownhostsfile ~/.ssh/known_hosts ~/.ssh/known_hosts2\n'`)
	d := newDialer(t, Options{})
	beLocalUser(t, user.User{Username: "me", HomeDir: os.Getenv("HOME")})
	h := routeTo(t, d, "cp1")
	equal(t, h.user+" "+h.address+" "+h.recordIn, "root 192.0.2.1:2200 "+dotSSH("known_hosts"))
	equal(t, strings.Join(runs(), "\n"), "-G -T -- cp1")
}

func TestNamesAreNeverOptionsOrCode(t *testing.T) {
	runs, d := watchSSH(t), newDialer(t, Options{})
	write(t, dotSSH("config"), "Host behind\nProxyJump -V,door\nMatch exec \"true %h %r\"\n")
	for _, alias := range []string{"-V", "-oPort=2", "a b", "a;b", "$(a)", "`a`", "bob@a", "ssh://a", "a\nb", ""} {
		_ = refused(t, d, inventory.Node{ConnectTo: alias}, "is not a host name")
	}
	for _, name := range []string{"-V", "a;b", "a -b", "$HOME", "a\n"} {
		_ = refused(t, d, inventory.Node{ConnectTo: "cp1", Login: inventory.Login{Username: name}}, "is not a user name")
	}
	equal(t, len(runs()), 0)
	_, err := d.route(t.Context(), inventory.Node{ConnectTo: "behind"})
	fails(t, err)
	equal(t, len(runs()), 1)
	for _, name := range []string{`CORP\ops`, "ops@corp.example", "machine$"} {
		h, err := d.route(t.Context(), inventory.Node{ConnectTo: "cp1", Login: inventory.Login{Username: name}})
		must(t, err)
		equal(t, h.user, name)
	}
}

func TestFailingSSHShowsItsMessage(t *testing.T) {
	needSSH(t)
	d := newDialer(t, Options{})
	write(t, dotSSH("config"), "Host cp*\n  Usr admin\n")
	for _, alias := range []string{"cp1", "cp2"} {
		_ = refused(t, d, inventory.Node{ConnectTo: alias}, "ssh -G", "config: line 2: Bad configuration option: usr")
	}
}

func TestGatewayWinsOverAProxyJumpThatSSHWouldRefuse(t *testing.T) {
	needSSH(t)
	d := newDialer(t, Options{Gateways: []inventory.Gateway{{Name: "door", Address: "door"}}})
	write(t, dotSSH("config"), "Host cp1\nProxyJump cp1\nIdentityFile /keys/%j\n")
	h, err := d.route(t.Context(), inventory.Node{ConnectTo: "cp1", Gateway: "door"})
	must(t, err)
	equal(t, h.via.address+h.proxyCommand+" "+h.identities[0], "door:22 /keys/door")
}

func TestSlowMatchExecIsBoundedAndEndsWithTheDialer(t *testing.T) {
	runs, d := watchSSH(t), newDialer(t, Options{})
	write(t, dotSSH("config"), "Match exec \"echo $$ >>$HOME/pids; exec sleep 600\"\n")
	pids := func() []string { return strings.Fields(read(os.Getenv("HOME") + "/pids")) }
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	for i := range 30 {
		group.Go(func() {
			if _, err := d.route(ctx, inventory.Node{ConnectTo: "n" + strconv.Itoa(i)}); !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
		})
	}
	eventually(t, func() bool { return len(pids()) >= parallelDumps })
	cancel()
	group.Wait()
	equal(t, len(runs()), parallelDumps)
	d.Close()
	for _, pid := range pids() {
		eventually(t, func() bool { return !running(pid) })
	}
}

// BenchmarkResolve resolves 500 and 5,000 hosts.
func BenchmarkResolve(b *testing.B) {
	needSSH(b)
	for _, hosts := range []int{500, 5000} {
		var blocks strings.Builder
		for i := range hosts {
			fmt.Fprintf(&blocks, "Host n%d\nHostName n%[1]d.example\n", i)
		}
		for _, c := range [][2]string{
			{"none", ""}, {"shared", "Host n*\nUser ops\nProxyJump door\n"}, {"HostName", "HostName %h.example\n"},
			{"blocks", blocks.String()},
		} {
			b.Run(fmt.Sprint(c[0], "/", hosts), func(b *testing.B) {
				b.Setenv("HOME", b.TempDir())
				write(b, dotSSH("config"), c[1])
				for b.Loop() {
					d := NewDialer(Options{})
					var group sync.WaitGroup
					for i := range hosts {
						group.Go(func() {
							if _, err := d.route(b.Context(), inventory.Node{ConnectTo: "n" + strconv.Itoa(i)}); err != nil {
								b.Error(err)
							}
						})
					}
					group.Wait()
					d.Close()
				}
			})
		}
	}
}

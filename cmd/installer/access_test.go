package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
	"k8s.io/client-go/tools/clientcmd"

	"installer/internal/host/hosttest"
	"installer/internal/pki"
	"installer/internal/remoteexec"
	"installer/internal/sshtest"
)

type ending struct {
	code           int
	stdout, stderr string
}

func invoke(args ...string) ending {
	var stdout, stderr bytes.Buffer
	code := run(append([]string{"installer"}, args...), &stdout, &stderr)
	return ending{code, stdout.String(), stderr.String()}
}

func inBackground(args ...string) <-chan ending {
	ended := make(chan ending, 1)
	go func() { ended <- invoke(args...) }()
	return ended
}

// onTrustedLoopback is onLoopback with known host keys, and a secret in the inventory.
func onTrustedLoopback(t *testing.T) []*sshtest.Server {
	servers := onLoopback(t, sshtest.Options{})
	text := contentOf("cluster.yaml") + "node_defaults: {sudo_password: hunter2}\n"
	for _, server := range servers {
		keyfile := fmt.Sprintf("keyfile: %q", server.Keyfile)
		text = strings.Replace(text, keyfile, fmt.Sprintf("%s, host_key: %q", keyfile, strings.TrimSpace(server.Node().HostKey)), 1)
	}
	hosttest.WantEqual(t, os.WriteFile("cluster.yaml", []byte(text), 0o600), nil)
	return servers
}

func contentOf(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

// homeOf is the folder that commands on a server know as ~.
func homeOf(server *sshtest.Server) string { return filepath.Dir(server.Keyfile) }

func waitUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func waitForLine(t *testing.T, path string) string {
	t.Helper()
	waitUntil(t, path, func() bool { return strings.HasSuffix(contentOf(path), "\n") })
	return strings.TrimSpace(contentOf(path))
}

func useStdin(t *testing.T, file *os.File) {
	before := os.Stdin
	t.Cleanup(func() { os.Stdin = before })
	os.Stdin = file
}

func TestAccessMisuseIsRefusedBeforeAnyConnection(t *testing.T) {
	servers := onTrustedLoopback(t)
	for commandLine, want := range map[string]string{
		"exec":                             "name a command after --",
		"exec --":                          "name a command after --",
		"exec echo -o json":                `"echo" is out of place`,
		"exec --nodes cp1 cp2 -- true":     `"cp2" is out of place`,
		"exec --nodes cp9 -- true":         "matches no node",
		"ssh":                              "name a node",
		"ssh cp11":                         `no node "cp11"`,
		"ssh cp1 cp2":                      `"cp2" is out of place`,
		"kubeconfig --user=":               "is not a name",
		"kubeconfig --group dev":           "need --user",
		"kubeconfig --ttl 1h":              "need --user",
		"kubeconfig --user a --oidc":       "not both",
		"kubeconfig --oidc-scope groups":   "needs --oidc",
		"kubeconfig --user a --ttl 0s":     "--ttl takes a time",
		"kubeconfig --user a --ttl 1.5d":   "--ttl takes a time",
		"kubeconfig --user system:node:w1": "prefix system:",

		"kubeconfig --user kubernetes-admin":             "kubeadm's own",
		"kubeconfig --user a --group system:masters":     "bypasses RBAC",
		"kubeconfig --user a --group dev,system:masters": "repeat --group",
	} {
		wantExit(t, commandLine, 2, want)
	}
	for _, server := range servers {
		hosttest.WantEqual(t, server.Connections.Load(), 0)
	}
}

func TestExec(t *testing.T) {
	servers := onTrustedLoopback(t)

	t.Run("several words stay words, on the selected hosts alone", func(t *testing.T) {
		got := invoke("exec", "--nodes", "cp1,cp3", "--", "printf", "[%s]", "a b", "$HOME;", "-c", "--")
		hosttest.WantEqual(t, got, ending{0, "== cp1, cp3\n[a b][$HOME;][-c][--]\n", ""})
		hosttest.WantEqual(t, servers[1].Connections.Load(), 0)
	})

	t.Run("one word is shell text, and failures come last", func(t *testing.T) {
		hosttest.WantEqual(t, os.WriteFile(homeOf(servers[0])+"/odd", nil, 0o600), nil)
		got := invoke("exec", "--", `printf 'hunter2\033\n' | cat; echo careful >&2; [ ! -e ~/odd ] || exit 3`)
		output := "********\n-- stderr\ncareful\n"
		hosttest.WantEqual(t, got.stdout, "== cp2, cp3\n"+output+"== cp1: exit code 3\n"+output)
		hosttest.WantEqual(t, got.code, 1)
		hosttest.WantText(t, got.stderr, "did not succeed on 1 of 3 hosts")
	})

	t.Run("huge output is cut at a line, and the command runs on", func(t *testing.T) {
		got := invoke("exec", "--nodes", "cp1", "--", "yes 123456789 | head -n 300000; echo end >&2")
		hosttest.WantEqual(t, got.code, 0)
		if got.stdout != "== cp1\n"+strings.Repeat("123456789\n", 104857)+"-- truncated: 1951430 more bytes\n-- stderr\nend\n" {
			t.Errorf("the output ends with %q", got.stdout[max(0, len(got.stdout)-200):])
		}
	})

	t.Run("a lost connection does not repeat the command", func(t *testing.T) {
		ended := inBackground("exec", "--nodes", "cp1", "--", "echo ran >>~/runs; sleep 60")
		waitForLine(t, homeOf(servers[0])+"/runs")
		servers[0].Drop()
		got := <-ended
		hosttest.WantEqual(t, got.code, 1)
		hosttest.WantText(t, got.stdout, "== cp1: the command may have run, and was not repeated")
		hosttest.WantEqual(t, contentOf(homeOf(servers[0])+"/runs"), "ran\n")
	})

	t.Run("Ctrl-C ends the command on the host", func(t *testing.T) {
		ended := inBackground("exec", "--nodes", "cp2", "--", `trap 'echo yes >~/ended; exit' TERM; echo yes >~/began; sleep 60 & wait`)
		waitForLine(t, homeOf(servers[1])+"/began")
		pressCtrlC()
		hosttest.WantEqual(t, <-ended, ending{1, "== cp2: interrupted\n", "installer: interrupted; the command did not succeed on 1 of 1 hosts\n"})
		hosttest.WantEqual(t, waitForLine(t, homeOf(servers[1])+"/ended"), "yes")
	})

	t.Run("JSON has each host, also one that does not answer", func(t *testing.T) {
		servers[2].SetDown(true)
		got := invoke("exec", "-o", "json", "--", "echo hunter2; echo careful >&2")
		var report remoteexec.Report
		hosttest.WantEqual(t, json.Unmarshal([]byte(got.stdout), &report), nil)
		hosttest.WantEqual(t, fmt.Sprint(got.code, report.Version, report.Kind, len(report.Hosts)), "1 1exec3")
		first, last := report.Hosts[0], report.Hosts[2]
		hosttest.WantEqual(t, fmt.Sprint(first.Host, *first.ExitCode, first.Stdout, first.Stderr), "cp10********\ncareful\n")
		hosttest.WantEqual(t, last.ExitCode, nil)
		hosttest.WantText(t, last.Error, "not run", "unreachable")
		logs, _ := filepath.Glob(".installer/logs/*")
		hosttest.WantText(t, got.stdout+contentOf(logs[len(logs)-1]), "cp1: echo ********", "!hunter2")
	})
}

func TestAnUnknownHostKeyStopsExecAndSSH(t *testing.T) {
	onLoopback(t, sshtest.Options{})
	hosttest.WantEqual(t, invoke("exec", "--nodes", "cp1", "--accept-new-host-keys", "--", "true").code, 0)
	wantExit(t, "exec -- echo ran", 1, "cp2", "cp3", "unknown host key")
	wantExit(t, "ssh cp2", 1, "cp2", "unknown host key")
}

func TestSSHWithoutATerminal(t *testing.T) {
	onTrustedLoopback(t)
	hosttest.WantEqual(t, os.WriteFile("input", []byte("echo out; echo err >&2; [ -t 0 ] || exit 7\n"), 0o600), nil)
	input, err := os.Open("input")
	hosttest.WantEqual(t, err, nil)
	defer input.Close()
	useStdin(t, input)
	hosttest.WantEqual(t, invoke("ssh", "cp2"), ending{7, "out\n", "err\n"})
	hosttest.WantEqual(t, invoke("ssh", "cp2", "--", "echo", "a  $b"), ending{0, "a  $b\n", ""})
}

func TestSSHOnATerminal(t *testing.T) {
	server := onTrustedLoopback(t)[0]
	keyboard, terminal, err := pty.Open()
	hosttest.WantEqual(t, err, nil)
	defer keyboard.Close()
	defer terminal.Close()
	useStdin(t, terminal)
	t.Setenv("TERM", "vt220")
	state := func() term.State {
		now, err := term.GetState(int(terminal.Fd()))
		hosttest.WantEqual(t, err, nil)
		return *now
	}
	before := state()
	hosttest.WantEqual(t, pty.Setsize(keyboard, &pty.Winsize{Rows: 30, Cols: 100}), nil)

	ended := inBackground("ssh", "cp1")
	waitUntil(t, "raw mode", func() bool { return state() != before })
	fmt.Fprintln(keyboard, `echo $TERM $(stty size) >~/first; until [ "$(stty size)" = "40 120" ]; do sleep 0.05; done; exit 5`)
	hosttest.WantEqual(t, waitForLine(t, homeOf(server)+"/first"), "vt220 30 100")
	hosttest.WantEqual(t, pty.Setsize(keyboard, &pty.Winsize{Rows: 40, Cols: 120}), nil)
	hosttest.WantEqual(t, syscall.Kill(os.Getpid(), syscall.SIGWINCH), nil)
	hosttest.WantEqual(t, (<-ended).code, 5)
	hosttest.WantEqual(t, state(), before)

	ended = inBackground("ssh", "cp1")
	waitUntil(t, "raw mode", func() bool { return state() != before })
	server.Drop()
	got := <-ended
	hosttest.WantEqual(t, got.code, 1)
	hosttest.WantText(t, got.stderr, "cp1: ", "the connection was lost")
	hosttest.WantEqual(t, state(), before)
}

func TestKubeconfigLeavesThisMachineAlone(t *testing.T) {
	_, inventory := onSimulatedCluster(t)
	installed, err := clientcmd.LoadFromFile("kubeconfig")
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, os.Remove("kubeconfig"), nil)
	hosttest.WantEqual(t, os.RemoveAll(".installer"), nil)

	const name = "sim.invalid"
	admin, err := clientcmd.Load(succeed(t, "kubeconfig"))
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, admin.CurrentContext, name)
	hosttest.WantEqual(t, admin.Clusters[name].Server, installed.Clusters[name].Server)
	hosttest.WantEqual(t, string(admin.Clusters[name].CertificateAuthorityData), string(installed.Clusters[name].CertificateAuthorityData))
	hosttest.WantEqual(t, string(admin.AuthInfos[name].ClientKeyData), string(installed.AuthInfos[name].ClientKeyData))

	named, err := clientcmd.Load(succeed(t, "kubeconfig --user alice --group dev --ttl 30d"))
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, len(named.AuthInfos), 1)
	certificate, err := pki.Parse(named.AuthInfos["alice@"+name].ClientCertificateData)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, certificate.Subject.CommonName, "alice")

	wantExit(t, "kubeconfig --user alice --ttl 4000d", 2, "would outlive the cluster's CA")
	wantExit(t, "kubeconfig --oidc", 2, "has no OIDC login")
	hosttest.WantEqual(t, os.WriteFile("other.yaml", []byte(strings.Replace(inventory, "cluster_name: "+name, "cluster_name: other.invalid", 1)), 0o600), nil)
	wantExit(t, "kubeconfig -c other.yaml", 2, "belongs to the cluster "+name)
	for _, path := range []string{"kubeconfig", ".installer"} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s was written", path)
		}
	}
}

package sshtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const (
	sshd   = "/usr/sbin/sshd"
	nobody = 65534
)

// OpenSSH is the real sshd on some loopback ports. Its users are made up with nss_wrapper, and it never runs as root.
type OpenSSH struct {
	Ports []int

	dir      string
	sessions sync.WaitGroup
}

// OpenSSHOptions says whom an OpenSSH lets in, and how it proves itself.
type OpenSSHOptions struct {
	Ports int
	// Certified is the index of the one port that offers HostCertificate.
	Certified int
	Users     []string
	// Hosts are the names that it resolves to loopback.
	Hosts                                    []string
	AuthorizedKeys, HostKey, HostCertificate string
}

// Accepted is a login as sshd has logged it.
type Accepted struct {
	Port              int
	User, Fingerprint string
}

// Accounts returns the environment in which a C program finds these users and host names, in place of the machine's.
// It writes to dir, and skips the test where nss_wrapper is missing.
func Accounts(t testing.TB, dir string, users []user.User, hosts []string) []string {
	t.Helper()
	libraries, _ := filepath.Glob("/usr/lib/*/libnss_wrapper.so")
	if len(libraries) == 0 {
		t.Skip("libnss-wrapper is not installed")
	}
	files := map[string]string{"HOSTS": "127.0.0.1 localhost\n"}
	for _, u := range users {
		files["PASSWD"] += fmt.Sprintf("%s:x:%s:%s::%s:/bin/sh\n", u.Username, u.Uid, u.Gid, u.HomeDir)
		files["GROUP"] = "users:x:" + u.Gid + ":\n"
	}
	for _, host := range hosts {
		files["HOSTS"] += "127.0.0.1 " + host + "\n"
	}
	env := []string{"LD_PRELOAD=" + libraries[0]}
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
		env = append(env, "NSS_WRAPPER_"+name+"="+filepath.Join(dir, name))
	}
	return env
}

// StartOpenSSH starts servers that end with the test. It skips the test where sshd is missing.
func StartOpenSSH(t testing.TB, options OpenSSHOptions) *OpenSSH {
	t.Helper()
	if _, err := os.Stat(sshd); err != nil {
		t.Skip("openssh-server is not installed")
	}
	dir, err := os.MkdirTemp("", "sshd") // the test's own folder is closed to other users
	must(t, err)
	o := &OpenSSH{dir: dir}
	t.Cleanup(func() {
		o.sessions.Wait()
		_ = os.RemoveAll(dir)
	})
	uid, gid := os.Getuid(), os.Getgid()
	var credential *syscall.Credential
	if uid == 0 {
		uid, gid, credential = nobody, nobody, &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	var users []user.User
	for _, name := range options.Users {
		users = append(users, user.User{Username: name, Uid: strconv.Itoa(uid), Gid: strconv.Itoa(gid), HomeDir: dir})
	}
	env := Accounts(t, dir, users, options.Hosts)
	for name, content := range map[string]string{
		"key": options.HostKey, "certificate": options.HostCertificate, "authorized": options.AuthorizedKeys,
		"config": strings.ReplaceAll("HostKey DIR/key\nAuthorizedKeysFile DIR/authorized\n"+
			"StrictModes no\nAuthenticationMethods publickey\n", "DIR", dir),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	files, _ := filepath.Glob(dir + "/*")
	for _, file := range append(files, dir) {
		must(t, os.Chown(file, uid, gid))
	}
	for i := range options.Ports {
		listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
		must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		port := listener.Addr().(*net.TCPAddr).Port
		o.Ports = append(o.Ports, port)
		o.sessions.Go(func() {
			o.serve(t, listener, func() *exec.Cmd {
				cmd := exec.CommandContext(t.Context(), sshd, "-i", "-f", filepath.Join(dir, "config"), "-E", o.log(port))
				if i == options.Certified {
					cmd.Args = append(cmd.Args, "-c", filepath.Join(dir, "certificate"))
				}
				cmd.Env, cmd.Dir, cmd.SysProcAttr = env, dir, &syscall.SysProcAttr{Credential: credential}
				return cmd
			})
		})
	}
	return o
}

// serve does as inetd, so that no port has to be guessed free.
func (o *OpenSSH) serve(t testing.TB, listener net.Listener, command func() *exec.Cmd) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		socket, err := conn.(*net.TCPConn).File()
		_ = conn.Close()
		cmd := command()
		if err == nil {
			cmd.Stdin, cmd.Stdout = socket, socket
			err = cmd.Start()
			_ = socket.Close()
		}
		if err != nil {
			t.Errorf("start sshd: %v", err)
			continue
		}
		o.sessions.Go(func() { _ = cmd.Wait() }) // the client tells how it ended
	}
}

func (o *OpenSSH) log(port int) string { return filepath.Join(o.dir, "log"+strconv.Itoa(port)) }

var acceptedLine = regexp.MustCompile(`Accepted publickey for (\S+) from .* ssh2: \S+ (SHA256:\S+)`)

// Logins returns those since the last call, in the order of Ports.
func (o *OpenSSH) Logins() (logins []Accepted) {
	for _, port := range o.Ports {
		log, _ := os.ReadFile(o.log(port)) // there is none before the first connection
		_ = os.Remove(o.log(port))
		for _, match := range acceptedLine.FindAllStringSubmatch(string(log), -1) {
			logins = append(logins, Accepted{port, match[1], match[2]})
		}
	}
	return logins
}

//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// Every secret of the scenario has this in it.
const mark = "Zq7x"

// TestHardened installs through a bastion on hosts with awkward habits, after four faults that must each be named.
func TestHardened(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "all1", "w1")
	s.step("harden", hardenHosts)
	useAgent(s)
	s.step("clock", func(s *scenario) {
		// For all that runs under sudo. sshd does not survive libfaketime.
		s.on("w1", `printf 'FAKETIME=-15m\nLD_PRELOAD=%s\n' /usr/lib/*/faketime/libfaketime.so.1 >/etc/late &&
			echo 'Defaults env_file=/etc/late' >/etc/sudoers.d/late`)
		s.wantFailure("w1", "clock")
		s.on("w1", "rm /etc/sudoers.d/late")
	})
	s.step("full_disk", func(s *scenario) {
		s.on("w1", "mount -t tmpfs -o size=1m full /var/cache/apt") // too small to show among the disks that preflight looks at
		s.wantFailure("w1", "space")
		s.on("w1", "umount /var/cache/apt")
	})
	s.step("wrong_checksum", func(s *scenario) {
		inventory := s.read(inventoryFile)
		const entry = "  thirdparties:\n"
		s.write(inventoryFile, strings.Replace(inventory, entry,
			entry+"    /opt/list: {source: 'http://192.0.2.1:8080/debian/Packages', nodes: [w1], sha256: "+strings.Repeat("ab", 32)+"}\n", 1))
		s.wantFailure("w1", "abababab")
		s.write(inventoryFile, inventory)
	})
	s.step("registry_refuses", func(s *scenario) {
		s.lab("mirrors", "off", "registry")
		s.wantFailure("w1", "192.0.2.1:5000")
		s.lab("mirrors", "on")
	})
	s.step("second_operator", func(s *scenario) {
		first := s.startInstaller("install")
		first.watch("w1", "until pgrep -x kubeadm; do sleep 0.1; done")
		first.watch("all1", "until find /run/installer/lock -newermt '-3 seconds' | grep .; do sleep 0.1; done")
		s.wantText("the refusal", s.startInstaller("apply", "--yes").wait(1, 2).stderr.String(), "root@", "installer install", "since")
		first.wait(0)
	})
	s.step("healthy", func(s *scenario) {
		s.installer("plan", "--exit-code")
		s.installer("check", "--report", "report.tar.gz")
		s.lab("run", "sh", "-c", "ip rule del "+closedAPI)
		s.wantHealthy("1.31.4")
	})
	s.step("secrets", wantNoSecrets)
}

// closedAPI is a routing rule that leaves the operator nothing but SSH.
const closedAPI = "ipproto tcp dport 6443 prohibit"

func hardenHosts(s *scenario) {
	s.lab("up", "door")
	dir, door := s.labDir(), s.address("door")
	s.start("keys", "sh", "-ec", `
		for name in authority user; do ssh-keygen -q -t ed25519 -N "$2" -f $name; done
		ssh-keygen -q -s authority -P "$2" -I operator -n admin user.pub
		cp "$1/known_hosts" known_hosts && ssh-keygen -q -H -f known_hosts
		printf '#!/bin/sh\necho %s\n' "$2" >passphrase && chmod +x passphrase
		mkdir -p .ssh`, "keys", dir, "phrase"+mark).wait(0)

	// Snoopy logs the arguments of every program that starts, however briefly it runs.
	common := `apt-get update -qq && apt-get install -y -qq --no-install-recommends tcsh libfaketime snoopy >/dev/null 2>&1
		printf '[snoopy]\noutput = file:/var/log/started\nmessage_format = "%%{cmdline}"\n' >/etc/snoopy.ini
		printf 'datasource_message_max_length = 64k\nlog_message_max_length = 64k\n' >>/etc/snoopy.ini
		install -m 622 /dev/null /var/log/started && ls /usr/lib/*/libsnoopy.so >/etc/ld.so.preload
		echo 'admin ALL=(ALL) ALL' >/etc/sudoers.d/admin
		echo 'AllowUsers root admin@` + door + `' >/etc/ssh/sshd_config.d/hard.conf
		echo admin:login` + mark + ` | chpasswd
		`
	habits := map[string]string{
		"door": `printf 'MaxStartups 2\nMaxSessions 1\n' >/etc/ssh/sshd_config.d/hard.conf`,
		"all1": common + `chsh -s /usr/bin/tcsh admin && echo 'echo Welcome' >~admin/.cshrc
			echo 'Defaults requiretty' >/etc/sudoers.d/tty
			sed -i /^Subsystem/d /etc/ssh/sshd_config
			echo '` + strings.TrimSpace(s.read("authority.pub")) + `' >/etc/ssh/authority.pub
			printf 'TrustedUserCAKeys /etc/ssh/authority.pub\nMatch User admin\nAuthorizedKeysFile none\nPasswordAuthentication no\n' >>/etc/ssh/sshd_config`,
		"w1": common + `sed -i '1i echo Authorised use only; umask 077' ~admin/.bashrc
			echo 'Defaults umask=0077, umask_override' >/etc/sudoers.d/umask
			mount -t tmpfs -o noexec tmp /tmp
			printf 'MaxSessions 1\nAllowTcpForwarding no\nMatch User admin\nPubkeyAuthentication no\n' >>/etc/ssh/sshd_config`,
	}
	for host, script := range habits {
		s.on(host, "set -e\n"+script+"\nsystemctl reload ssh")
	}
	s.lab("run", "sh", "-c", "ip rule add "+closedAPI)

	// all1 is behind a gateway of the inventory, and w1 behind an alias of ~/.ssh/config.
	s.write(".ssh/config", fmt.Sprintf("Host jump\n HostName %s\n User admin\n IdentityFile %s/id_ed25519\n UserKnownHostsFile %s/known_hosts\n"+
		"Host worker\n HostName %s\n ProxyJump jump\n", door, dir, s.dir, s.address("w1")))
	pinned := s.find("the host key", s.on("w1", "ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub"), `(SHA256:\S+)`)
	s.set("node_defaults", "{username: admin, known_hosts: known_hosts}")
	s.set("gateway_nodes", fmt.Sprintf("[{name: door, address: %s, username: admin, keyfile: %s/id_ed25519}]", door, dir))
	s.setOnNode("all1", "gateway: door, keyfile: user, sudo_password: login"+mark)
	s.setOnNode("w1", "connect_to: worker, password: login"+mark+", host_key: '"+pinned+"'")
	s.set("vrrp_ips", "[{ip: "+vip+", password: vrrp"+mark+"}]")
	s.set("services.encryption_at_rest", "true")
	s.set("registry.credentials", "[{username: puller, password: registry"+mark+"}]")
}

// useAgent gives the installer the working folder as its home, and an agent that holds the encrypted key.
func useAgent(s *scenario) {
	socket := filepath.Join(s.TempDir(), "agent")
	s.start("ssh-agent", "ssh-agent", "-D", "-a", socket)
	s.eventually(time.Minute, "the agent", func() error {
		_, err := os.Stat(socket)
		return err
	})
	s.Setenv("HOME", s.dir)
	s.Setenv("SSH_AUTH_SOCK", socket)
	s.start("ssh-add", "env", "SSH_ASKPASS=./passphrase", "SSH_ASKPASS_REQUIRE=force", "ssh-add", "user").wait(0)
}

// wantFailure requires that install fails, with a host and a cause in its error.
func (s *scenario) wantFailure(host, cause string) {
	s.Helper()
	output := s.startInstaller("install").wait(1, 2).stderr.String()
	s.wantText("the error", s.find("the output", output, `(?ms)^installer: (.*)`), host, cause)
}

func wantNoSecrets(s *scenario) {
	key := s.find("the encryption configuration", s.on("all1", `cat "$(pgrep -ax kube-apiserver | grep -oP 'provider-config=\K\S+')"`), `secret: (\S+)`)
	// A join token, a private key as PEM, and the same in base64 as a kubeconfig has it.
	pattern := mark + `|` + regexp.QuoteMeta(key) + `|\b[a-z0-9]{6}\.[a-z0-9]{16}\b|BEGIN [A-Z ]*PRIVATE KEY|LS0tLS1CRUdJTiBSU0EgUFJJVkFURS`
	s.start("read the logs", "sh", "-c", "{ cat .installer/logs/*; tar -xzOf report.tar.gz; } >everything").wait(0)
	output, err := os.ReadFile(filepath.Join(s.logs, "output.log"))
	s.must(err)
	places := map[string]string{"the output": string(output), "the logs and the report": s.read("everything")}
	for _, host := range s.hosts() {
		places["what ran on "+host] = s.on(host, "cat /var/log/started; ps -eww -o args=")
		s.wantText("what ran on "+host, places["what ran on "+host], "kubeadm", "apt-get")
		places["the journal of "+host] = s.on(host, "journalctl --no-pager")
		places["what anybody can read on "+host] = s.on(host,
			"setpriv --reuid=nobody --regid=nogroup --clear-groups grep -rIs -D skip . /etc /run /tmp /var/tmp /var/log /var/lib/installer /var/lib/kubelet || true")
	}
	for place, text := range places {
		s.say("%s: %d bytes", place, len(text))
		for _, line := range regexp.MustCompile(`.{0,150}(`+pattern+`).{0,50}`).FindAllString(text, 5) {
			s.Errorf("a secret in %s: %s", place, line)
		}
	}
}

//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"installer/internal/component/balancer"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

// unitsByHand stands in for systemd. It runs the commands of haproxy's drop-in, and only pretends to run keepalived.
const unitsByHand = `#!/bin/sh -eu
for unit; do :; done
lines() { sed -n "s/^$1=-\?//p" /etc/systemd/system/haproxy.service.d/installer.conf | sh -eu; }
case "$1 $unit" in
show*) [ ! -e "/run/$unit" ] || printf 'ActiveState=active\nUnitFileState=enabled\n' ;;
'restart haproxy.service')
	lines ExecStartPre
	/usr/sbin/haproxy -W -D -f /etc/haproxy/haproxy.cfg -p /run/haproxy.pid >/tmp/haproxy.log 2>&1 </dev/null || { cat /tmp/haproxy.log >&2; exit 1; } ;;
'reload haproxy.service') export MAINPID="$(cat /run/haproxy.pid)"; lines ExecReload ;;
esac
[ "$1" != restart ] || : >"/run/$unit"
`

// twoAPIServers answers for the nodes a and b, until its input ends.
const twoAPIServers = `
ip link set lo up
for host in 11 12 13 250; do ip address add 192.0.2.$host/32 dev lo; done
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=api -keyout /tmp/key -out /tmp/cert 2>/dev/null
mkdir /tmp/api; cd /tmp/api; : >readyz
exec python3 -c 'import http.server as h, ssl, sys, threading
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER); tls.load_cert_chain("/tmp/cert", "/tmp/key")
for address in "192.0.2.11", "192.0.2.12":
    server = h.ThreadingHTTPServer((address, 6443), h.SimpleHTTPRequestHandler)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
print(flush=True); sys.stdin.read()' 2>/dev/null`

// TestSandboxHAProxy runs a RHEL balancer's files with Debian's haproxy and socat, and a curl that refuses telnet.
// INSTALLER_TEST_HAPROXY may name another haproxy, such as 1.8, and INSTALLER_TEST_CURL a curl that was built without telnet.
func TestSandboxHAProxy(t *testing.T) {
	s := newSandbox(t, rockyFacts("9.4"), "apt-get", "curl", "ip", "openssl", "python3")
	s.facts.SELinuxConfig = true
	s.facts.Addresses = []host.Address{{Interface: "lo", Prefix: netip.MustParsePrefix("192.0.2.11/32")}}
	s.unpack("haproxy", "socat")
	place := func(path, content string) { s.shell(`install /dev/stdin `+path, content) }
	place("/usr/local/bin/systemctl", unitsByHand)
	place("/usr/local/bin/restorecon", "#!/bin/sh\necho \"$*\" >>/tmp/labelled\n")
	place("/usr/local/bin/curl", "#!/bin/sh\nexec /usr/bin/curl --proto -telnet \"$@\"\n")
	place("/usr/sbin/keepalived", "#!/bin/sh\n")
	for variable, path := range map[string]string{"INSTALLER_TEST_HAPROXY": "/usr/sbin/haproxy", "INSTALLER_TEST_CURL": "/usr/local/bin/curl"} {
		if program := os.Getenv(variable); program != "" {
			content, err := os.ReadFile(program)
			s.must(err)
			place(path, string(content))
		}
	}
	version := s.shell(`id haproxy >/dev/null 2>&1 || useradd --system haproxy; haproxy -v | head -n 1`, "")
	if t.Log(version); strings.Contains(version, " 1.8.") {
		s.facts.OSVersion = "8.10"
	}
	defer s.background(twoAPIServers)()
	defer s.shell(`[ ! -e /run/haproxy.pid ] || kill "$(cat /run/haproxy.pid)"`, "")

	ctx, inv := t.Context(), s.inventory("")
	_, err := balancer.Backends(ctx, s.node(inv))
	hosttest.WantError(t, err, balancer.ErrNoSocket.Error())
	services := func(h *host.Host, inv *inventory.Cluster) engine.Action {
		return engine.Sequence{balancer.HAProxy(h, inv, inv.Nodes, nil), balancer.Keepalived(h, inv)}
	}
	want := func(states string) {
		t.Helper()
		backends, err := balancer.Backends(ctx, s.node(inv))
		s.must(err)
		var found []string
		for _, b := range backends {
			if b.Proxy == "kubernetes-api" {
				found = append(found, fmt.Sprint(b.Server, map[bool]string{true: ":up"}[b.Up], map[bool]string{true: ":out"}[b.Maintenance]))
			}
		}
		hosttest.WantEqual(t, strings.Join(found, " "), states)
	}
	s.apply(inv, services, "service haproxy start")
	want("a:up b:up c")
	hosttest.WantEqual(t, s.shell(`sh /etc/keepalived/haproxy-serves.sh; curl -sk -w '%{http_code}' https://192.0.2.250:6443/readyz`, ""), "200")

	pool := balancer.NewPool([]*host.Host{s.node(inv)})
	s.must(pool.TakeOut(ctx, inv.Nodes[1]))
	want("a:up b:out c")
	inv = s.inventory("services: {loadbalancer: {ingress: true}}")
	s.apply(inv, services, "service haproxy reload")
	want("a:up b:out c")
	s.must(pool.PutBack(ctx, inv.Nodes[1]))
	want("a:up b:up c")
	hosttest.WantEqual(t, s.shell(`cat /tmp/labelled`, ""), "/run/haproxy.state\n/run/haproxy.state\n")

	// A socket's name is the user's text, and socat gives meaning to some of its characters.
	hosttest.WantText(t, s.shell(`ln -s haproxy.sock '/run/a:b,c!!d'; echo 'show info' | sh /etc/haproxy/installer-ask.sh '/run/a:b,c!!d' 3`, ""), "Pid:")

	s.shell(`kill "$(cat /run/haproxy.pid)"; rm /run/haproxy.pid`, "")
	s.must(engine.Await(ctx, "haproxy to stop", 10*time.Second, func(ctx context.Context) error {
		if _, err := balancer.Backends(ctx, s.node(inv)); !errors.Is(err, balancer.ErrNoSocket) {
			return errors.Join(errors.New("its socket is still there"), err)
		}
		return nil
	}))
	hosttest.WantEqual(t, s.shell(`sh /etc/keepalived/haproxy-serves.sh 2>/dev/null || echo fails`, ""), "fails\n")
	s.shell(`rm /usr/bin/socat`, "")
	_, err = balancer.Backends(ctx, s.node(inv))
	hosttest.WantError(t, err, "install socat")
}

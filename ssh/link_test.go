package ssh

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"installer/internal/remote"
	"installer/internal/sshtest"
)

func TestSilentConnectionIsNoticedAndReplaced(t *testing.T) {
	for _, behind := range []bool{false, true} {
		bastion, server := sshtest.Start(t, sshtest.Options{}), sshtest.Start(t, sshtest.Options{})
		d, node := newDialer(t, gatewayTo(bastion)), server.Node()
		if behind {
			node = behindGateway(server)
		}
		d.timing.keepalive, d.timing.silence = 50*time.Millisecond, time.Second
		conn := connect(t, d, node)
		started := filepath.Join(t.TempDir(), "started")
		result := background(t.Context(), conn, remote.Script("linger", `echo >>"$1"; sleep 600`, started))
		awaitLine(t, started)
		server.Cut()
		_, err := conn.Dial(t.Context(), server.Address())
		is(t, err, remote.ErrUnreachable)
		is(t, (<-result).err, remote.ErrUnreachable)

		equal(t, run(t, conn, remote.Command("cat", started)), "\n") // and the lost command was not run again
		equal(t, server.Logins.Load(), 2)
	}
}

func TestDeadConnectionsAreNoticedWithinThirtySeconds(t *testing.T) {
	if times := newDialer(t, Options{}).timing; times.silence+times.keepalive >= 30*time.Second {
		t.Errorf("%+v", times)
	}
}

func TestHostThatRestarts(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{})
	node := server.Node()
	node.ConnectionTimeout = 1
	conn := connect(t, newDialer(t, Options{}), node)
	file := filepath.Join(t.TempDir(), "file")
	must(t, conn.Upload(t.Context(), remote.File{Path: file}))
	server.SetDown(true)
	for range 2 {
		is(t, conn.Upload(t.Context(), remote.File{Path: file}), remote.ErrUnreachable)
	}
	server.SetDown(false)
	must(t, conn.Upload(t.Context(), remote.File{Path: file}))
}

func TestHTTP2ThroughTheTunnel(t *testing.T) {
	_, conn := plainHost(t)
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) }))
	web.EnableHTTP2 = true
	web.StartTLS()
	defer web.Close()
	client := web.Client()
	client.Transport.(*http.Transport).DialContext = func(ctx context.Context, _, address string) (net.Conn, error) { return conn.Dial(ctx, address) }
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, web.URL, nil)
	must(t, err)
	response, err := client.Do(request)
	must(t, err)
	body, err := io.ReadAll(response.Body)
	must(t, err)
	must(t, response.Body.Close())
	equal(t, string(body), "HTTP/2.0")
}

func TestTunnelsHonourDeadlinesAndReportRefusals(t *testing.T) {
	_, conn := plainHost(t)
	echo := listen(t, "tcp", "127.0.0.1:0", func(c net.Conn) { _, _ = io.Copy(c, c) })
	tunnel, err := conn.Dial(t.Context(), echo.Addr().String())
	must(t, err)
	must(t, tunnel.SetDeadline(time.Now()))
	_, err = tunnel.Read(make([]byte, 1))
	is(t, err, os.ErrDeadlineExceeded)
	must(t, tunnel.Close())

	must(t, echo.Close())
	_, err = conn.Dial(t.Context(), echo.Addr().String())
	equal(t, err.Error(), "connect to "+echo.Addr().String()+": Connection refused")
}

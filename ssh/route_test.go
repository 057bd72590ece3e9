package ssh

import (
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"testing"

	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/sshtest"
)

// TestMain lets the test binary serve as a ProxyCommand.
func TestMain(m *testing.M) {
	if len(os.Args) != 3 || os.Args[1] != "relay" {
		os.Exit(m.Run())
	}
	conn, err := net.Dial("tcp", "127.0.0.1:"+os.Args[2]) //nolint:noctx // the process ends with its input
	if err != nil {
		os.Exit(1)
	}
	go func() { _, _ = io.Copy(os.Stdout, conn) }()
	_, _ = io.Copy(conn, os.Stdin)
}

func gatewayTo(server *sshtest.Server) Options {
	return Options{Gateways: []inventory.Gateway{{Name: "door", Address: "127.0.0.1", Login: server.Node().Login}}}
}

func behindGateway(server *sshtest.Server) inventory.Node {
	node := server.Node()
	node.Gateway = "door"
	return node
}

func hostBlock(alias string, server *sshtest.Server, more string) string {
	return fmt.Sprintf("Host %s\n HostName 127.0.0.1\n Port %d\n IdentityFile %q\n %s\n", alias, server.Node().ConnectionPort, server.Keyfile, more)
}

func TestNodesShareOneGatewayConnection(t *testing.T) {
	bastion, server := sshtest.Start(t, sshtest.Options{DropFirst: 2, MaxAuthTries: 2}), sshtest.Start(t, sshtest.Options{MaxAuthTries: 2})
	d := newDialer(t, gatewayTo(bastion))
	var group sync.WaitGroup
	for range 30 {
		group.Go(func() {
			if _, err := d.Connect(t.Context(), behindGateway(server)); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	equal(t, bastion.Logins.Load(), 1)
	equal(t, len(bastion.Commands()), 0)

	conn := connect(t, d, behindGateway(server))
	bastion.Drop()
	eventually(t, func() bool {
		_, err := conn.Run(t.Context(), remote.Command("true"))
		return err == nil
	})
	equal(t, bastion.Logins.Load(), 2)
}

func TestErrorsSayWhichHopFailed(t *testing.T) {
	bastion, server := sshtest.Start(t, sshtest.Options{}), sshtest.Start(t, sshtest.Options{})
	node := behindGateway(server)

	wrongKey := gatewayTo(bastion)
	wrongKey.Gateways[0].Keyfile = server.Keyfile
	d := newDialer(t, wrongKey)
	_ = refused(t, d, node, "gateway door: login refused")
	_ = refused(t, d, node, "gateway door: login refused")
	equal(t, bastion.Connections.Load(), 1)

	unknown := gatewayTo(bastion)
	unknown.Gateways[0].HostKey = ""
	is(t, refused(t, newDialer(t, unknown), node, "gateway door: unknown host key"), remote.ErrHostKey)

	closed := sshtest.Start(t, sshtest.Options{NoForwarding: true})
	_ = refused(t, newDialer(t, gatewayTo(closed)), node, "gateway door", "AllowTcpForwarding")

	gone := listen(t, "tcp", "127.0.0.1:0", func(net.Conn) {})
	must(t, gone.Close())
	node.ConnectionPort = gone.Addr().(*net.TCPAddr).Port
	is(t, refused(t, newDialer(t, gatewayTo(bastion)), node, "from gateway door", "refused"), remote.ErrUnreachable)
}

func TestProxyJumpChain(t *testing.T) {
	outer, inner, server := sshtest.Start(t, sshtest.Options{}), sshtest.Start(t, sshtest.Options{}), sshtest.Start(t, sshtest.Options{})
	d := newDialer(t, Options{AcceptNewHostKeys: true})
	write(t, dotSSH("config"), hostBlock("outer", outer, "")+hostBlock("inner", inner, "")+hostBlock("cp*", server, "ProxyJump me@outer,inner"))
	for _, alias := range []string{"cp1", "cp2"} {
		equal(t, run(t, connect(t, d, inventory.Node{ConnectTo: alias}), remote.Command("echo", alias)), alias+"\n")
	}
	equal(t, [3]int32{outer.Logins.Load(), inner.Logins.Load(), server.Logins.Load()}, [3]int32{1, 1, 2})
}

func TestProxyCommand(t *testing.T) {
	server := sshtest.Start(t, sshtest.Options{})
	self, err := os.Executable()
	must(t, err)
	d := newDialer(t, Options{AcceptNewHostKeys: true})
	write(t, dotSSH("config"), hostBlock("good", server, fmt.Sprintf("ProxyCommand %q relay %%p", self))+
		hostBlock("denied", server, `ProxyCommand sh -c 'echo >>%d/attempts; echo Permission denied >&2'`)+
		hostBlock("bad", server, `ProxyCommand sh -c 'echo no route to %h for %r >&2'`))
	equal(t, run(t, connect(t, d, inventory.Node{ConnectTo: "good"}), remote.Command("echo", "through")), "through\n")

	_ = refused(t, d, inventory.Node{ConnectTo: "denied"}, "ProxyCommand was refused: Permission denied")
	equal(t, read(os.Getenv("HOME")+"/attempts"), "\n")

	bad := inventory.Node{ConnectTo: "bad", Login: inventory.Login{ConnectionTimeout: 1}}
	is(t, refused(t, d, bad, "ProxyCommand: no route to 127.0.0.1 for root"), remote.ErrUnreachable)
	bad.Username = "a'; echo b"
	_ = refused(t, d, bad, "the shell would interpret it")
}

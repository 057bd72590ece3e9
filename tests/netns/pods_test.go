//go:build linux

package netns_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"installer/internal/component/trial"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

// twoPods are dual-stack, on two hosts with a VXLAN tunnel between them.
func twoPods(t *testing.T) (b *bridge, pods [2]*trial.Pod) {
	t.Parallel()
	b = newBridge(t)
	for i := range pods {
		own, other := i+1, 2-i
		h := b.host(inventory.Node{Name: fmt.Sprint("n", own), InternalAddress: netip.AddrFrom4([4]byte{192, 0, 2, byte(own)})})
		pod := newSpace(t)
		on(h).sh(`cd /proc/sys/net; echo 1 >ipv4/ip_forward; echo 1 >ipv6/conf/all/forwarding; echo 0 >ipv6/conf/default/accept_dad
			ip link add tunnel up mtu 1450 type vxlan id 1 dstport 4789 remote 192.0.2.%[2]d
			ip link add pod up type veth peer name eth0 netns %[3]s
			ip address add 10.0.0.%[1]d/24 dev tunnel; ip address add fd00::%[1]d/64 dev tunnel
			ip address add 10.0.%[1]d.1/24 dev pod; ip address add fd0%[1]d::1/64 dev pod
			ip route add 10.0.%[2]d.0/24 via 10.0.0.%[2]d; ip route add fd0%[2]d::/64 via fd00::%[2]d`, own, other, pod.pid)
		pod.sh(`echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad; ip link set eth0 up mtu 1450
			ip address add 10.0.%[1]d.2/24 dev eth0; ip address add fd0%[1]d::2/64 dev eth0
			ip route add default via 10.0.%[1]d.1; ip route add default via fd0%[1]d::1`, own)
		on(h).fake("crictl", "echo "+pod.pid)
		var err error
		pods[i], err = trial.Enter(t.Context(), h, "container", []netip.Addr{
			netip.AddrFrom4([4]byte{10, 0, byte(own), 2}), netip.MustParseAddr(fmt.Sprintf("fd0%d::2", own)),
		})
		must(t, err)
		must(t, pods[i].Listen(t.Context()))
	}
	must(t, pods[0].Reach(t.Context(), pods[1]))
	return b, pods
}

func wantBlocked(t *testing.T, pods [2]*trial.Pod, texts ...string) {
	t.Helper()
	err := pods[0].Reach(t.Context(), pods[1])
	blocked, ok := errors.AsType[*trial.Blocked](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	hosttest.WantText(t, blocked.Error()+blocked.Cause(t.Context()), texts...)
}

func TestASmallMTUIsNamed(t *testing.T) {
	b, pods := twoPods(t)
	b.sh("ip link set p2 mtu 1480")
	wantBlocked(t, pods, "full-size packets are lost", "MTU, 1450")
}

func TestABlockedTunnelIsNamed(t *testing.T) {
	_, pods := twoPods(t)
	on(pods[1].Host).sh("ip link set tunnel down")
	wantBlocked(t, pods, "a pod on n1 cannot reach a pod on n2 (10.0.2.2)", "UDP port 4789")
}

func TestDroppedPodAddressesAreNamedInEitherFamily(t *testing.T) {
	_, pods := twoPods(t)
	on(pods[0].Host).sh("ip route replace fd02::/64 dev eth0")
	wantBlocked(t, pods, "(fd02::2)", "leave by eth0 with no tunnel")
}

// serveDNS answers one query for an IPv4 address of kubernetes.test, and knows no other name.
func serveDNS(t *testing.T, s *space, address string) {
	ready := make(chan error)
	go func() {
		runtime.LockOSThread() // the thread ends with the goroutine
		namespace, err := os.Open("/proc/" + s.pid + "/ns/net")
		if err == nil {
			err = errors.Join(unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET), namespace.Close())
		}
		var conn net.PacketConn
		if err == nil {
			conn, err = net.ListenPacket("udp", address)
		}
		if ready <- err; err != nil {
			return
		}
		defer conn.Close()
		message := make([]byte, 512)
		size, client, _ := conn.ReadFrom(message) // with no answer, the test fails
		if message[3] = 3; string(message[12:size]) == "\x0akubernetes\x04test\x00\x00\x01\x00\x01" {
			message[3], message[7] = 0, 1
		}
		_, _ = conn.WriteTo(message[:size], client)
	}()
	must(t, <-ready)
}

func TestAPodResolvesAName(t *testing.T) {
	_, pods := twoPods(t)
	resolve := func(server, name string) error {
		return pods[0].Resolve(t.Context(), netip.MustParseAddr(server), name)
	}
	hosttest.WantError(t, resolve("10.0.2.1", "kubernetes.test."), "no answer from UDP port 53")
	serveDNS(t, on(pods[1].Host), "10.0.2.1:53")
	must(t, resolve("10.0.2.1", "kubernetes.test."))
	serveDNS(t, on(pods[1].Host), "[fd02::1]:53")
	hosttest.WantError(t, resolve("fd02::1", "other.test."), "no address for other.test. (response code 3)")
}

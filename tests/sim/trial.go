package sim

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Network is what is wrong with the network between the hosts. The zero value carries everything.
type Network struct {
	Closed         []string // as "w1 tcp 10250": what no packet reaches
	DropsStrangers bool     // a host can send only from its own address: not from a VIP, nor from a pod's
	Taken          string   // an address that some other machine has
	SmallMTU       bool     // pods' full-size packets are lost
	NoPodDNS       bool     // pods' queries are lost
	RefusesPods    bool     // an admission webhook denies every pod
}

// SetNetwork holds from now on.
func (w *World) SetNetwork(network Network) {
	defer w.lock()()
	w.network = network
}

// trial is what a test of the network has set up on a host. Here it never expires, so the installer must clear it.
type trial struct {
	sockets []string
	heard   []string
	address netip.Addr
}

func trialCommands() map[string]command {
	return map[string]command{
		"listeners": changes(listen),
		"knock":     reads(knock),
		"enter pod": reads(func(c *call) error { return c.print("4242\n1500\n") }),
		"carrier":   reads(func(c *call) error { return c.print("2: eth0: <UP> mtu 1500\n") }),
		"lookup": reads(func(c *call) error {
			return c.printIf(c.inPod && c.dnsAt(c.args[0]) && !c.network.NoPodDNS, "00 01 85 80 00 01 00 01 00 00 00 00")
		}),
		"trial address hold": changes(func(c *call) error {
			if c.trial.address = netip.MustParseAddr(c.args[0]); c.holder(c.trial.address) != nil {
				return c.fault("%s borrowed the VIP from keepalived", c.name)
			}
			return nil
		}),
		"trial address release": changes(func(c *call) error {
			c.trial.address = netip.Addr{}
			return c.printIf(c.holder(netip.MustParseAddr(c.args[0])) == c.host, "own")
		}),
		"trial address forget": reads(func(c *call) error { return c.printIf(c.network.Taken == c.args[0], "02:00:00:00:00:99") }),
	}
}

// printTrial adds to the facts what a killed run has left.
func (c *call) printTrial() {
	for _, socket := range c.trial.sockets {
		address, isTCP := strings.CutPrefix(socket, "tcp/")
		_ = c.printIf(isTCP && strings.Contains(address, ":"), "listener "+address+` users:(("installer-trial",pid=9,fd=3))`)
	}
	_ = c.printIf(c.trial.address.IsValid(), "address eth0 "+c.trial.address.String()+"/32")
}

func listen(c *call) error {
	for _, name := range c.trial.heard {
		_ = c.print("heard %s\n", name)
	}
	if c.trial.sockets, c.trial.heard = c.args[1:], nil; len(c.trial.sockets) > 0 && !c.inPod && c.has(kubeletConf) {
		return c.fault("a trial took ports on %s, which is in the cluster", c.name)
	}
	return nil
}

func knock(c *call) error {
	for i, line := range slices.Collect(strings.Lines(c.stdin)) {
		words := strings.Fields(line)
		_ = c.print("%d %s\n", i, c.outcome(words[0], netip.MustParseAddr(words[1]), words[2]))
	}
	return nil
}

func (c *call) outcome(kind string, address netip.Addr, port string) string {
	if c.inPod {
		return c.podOutcome(address, port)
	}
	target := c.at[address]
	for _, h := range c.hosts {
		if target == nil && !c.network.DropsStrangers && (h.trial.address == address || c.holder(address) == h) {
			target = h
		}
	}
	arrives := target != nil && !slices.Contains(c.network.Closed, target.name+" "+kind+" "+port)
	listens := arrives && slices.Contains(target.trial.sockets, kind+"/"+address.String()+":"+port)
	switch {
	case kind == "udp" && listens:
		target.trial.heard = append(target.trial.heard, c.args[0])
	case kind == "udp" || listens:
	case arrives || address.String() == c.network.Taken:
		return "refused"
	default:
		return "silent"
	}
	return "open"
}

func (c *call) podOutcome(address netip.Addr, port string) string {
	i := slices.IndexFunc(c.hosts, func(h *host) bool { return h.podAddress() == address })
	switch {
	case i < 0 || c.network.DropsStrangers || !c.routesTo(c.hosts[i]) || !c.hosts[i].routesTo(c.host):
		return "silent"
	case !slices.Contains(c.hosts[i].trial.sockets, "tcp/"+port):
		return "refused"
	case c.network.SmallMTU:
		return "stalled"
	}
	return "open"
}

func (h *host) routesTo(other *host) bool { return strings.Contains(h.routes, other.address.String()) }

func (h *host) podAddress() netip.Addr {
	address := h.address.As4()
	return netip.AddrFrom4([4]byte{10, 128 + address[2], address[3], 2})
}

// runPod starts a new pod at once, if it names a node whose network is ready.
func (w *World) runPod(pod *corev1.Pod) error {
	if w.network.RefusesPods {
		return errors.New("admission webhook denied the request")
	}
	if h, container := w.named[pod.Spec.NodeName], pod.Spec.Containers[0]; h != nil && h.networkReady() {
		if !h.images[container.Image] {
			_ = w.fault("a pod on %s had to pull %s", h.name, container.Image)
		}
		pod.Status.PodIPs = []corev1.PodIP{{IP: h.podAddress().String()}}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name: container.Name, ContainerID: "containerd://" + digest(h.name), State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}},
		}}
	}
	return nil
}

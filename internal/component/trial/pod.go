package trial

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"installer/internal/host"
	"installer/internal/remote"
)

//go:embed enter.sh
var enterScript string

const podPort = 8080

// ErrSandboxed means that a pod's network is out of the host's reach.
var ErrSandboxed = errors.New("the container runtime gives pods a network stack that the host's tools cannot use")

// Pod is a pod that needs no tools, since the host's run in its network namespace.
type Pod struct {
	Host      *host.Host
	Addresses []netip.Addr
	MTU       int

	pid string
}

// Enter finds the network namespace of a running container, which must be one that is made for the trial.
func Enter(ctx context.Context, h *host.Host, container string, addresses []netip.Addr) (*Pod, error) {
	output, err := h.Run(ctx, remote.Script("enter pod", enterScript, container, addresses[0].String()))
	if err != nil {
		return nil, err
	}
	words := strings.Fields(output)
	if len(words) < 2 {
		return nil, ErrSandboxed
	}
	mtu, err := strconv.Atoi(words[1])
	return &Pod{Host: h, Addresses: addresses, MTU: mtu, pid: words[0]}, err
}

func (p *Pod) inside(cmd remote.Cmd) remote.Cmd {
	cmd.Args = slices.Concat([]string{"nsenter", "--target", p.pid, "--net", "--"}, cmd.Args)
	return cmd
}

// Listen lets other pods reach this one, until Stop is called for its host.
func (p *Pod) Listen(ctx context.Context) error {
	return p.Host.Do(ctx, p.inside(listeners("tcp/"+strconv.Itoa(podPort))))
}

// Reach sends full-size packets to each address of a listening pod, and gets them back. If not, it returns a *Blocked.
func (p *Pod) Reach(ctx context.Context, other *Pod) error {
	var sockets []Socket
	for _, ip := range other.Addresses {
		sockets = append(sockets, Socket{Bulk, netip.AddrPortFrom(ip, podPort)})
	}
	outcomes, err := connect(ctx, p.Host, p.inside(remote.Script("knock", connectScript, p.Host.Name)), sockets)
	if i := slices.IndexFunc(outcomes, func(o Outcome) bool { return o != Open }); i >= 0 {
		return &Blocked{from: p, to: other, address: other.Addresses[i], outcome: outcomes[i]}
	}
	return err
}

// Blocked is a failure of one pod to reach another.
type Blocked struct {
	from, to *Pod
	address  netip.Addr
	outcome  Outcome
}

func (b *Blocked) Error() string {
	if b.outcome == Stalled {
		return fmt.Sprintf("a pod on %s connects to a pod on %s (%s), but full-size packets are lost",
			b.from.Host.Name, b.to.Host.Name, b.address)
	}
	return fmt.Sprintf("a pod on %s cannot reach a pod on %s (%s): %s",
		b.from.Host.Name, b.to.Host.Name, b.address, b.outcome.Reason())
}

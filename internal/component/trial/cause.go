package trial

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"strings"

	"installer/internal/remote"
)

//go:embed carrier.sh
var carrierScript string

var (
	linkName   = regexp.MustCompile(`^\d+: ([^:@]+)`)
	tunnelPort = regexp.MustCompile(` dstport (\d+)`)
)

// Cause names what most likely is in the way. It goes by the link that the packets take, so it suits any pod network.
func (b *Blocked) Cause(ctx context.Context) string {
	if b.outcome == Stalled {
		return fmt.Sprintf("the pods' MTU, %d, is more than the network between the nodes carries, "+
			"with any tunnel's header; "+
			"lower the pod network's mtu, or the MTU of the nodes' interfaces", b.from.MTU)
	}
	link, err := b.from.Host.Query(ctx, remote.Script("carrier", carrierScript, b.address.String()))
	if err != nil {
		return fmt.Sprintf("not known, since the routes of %s could not be read: %v", b.from.Host.Name, err)
	}
	return causeOn(link)
}

// causeOn is given a line of `ip -details link`.
func causeOn(link string) string {
	name, port := linkName.FindStringSubmatch(link), tunnelPort.FindStringSubmatch(link)
	switch {
	case name == nil:
		return "the pod network has given the node no route to that pod; see the logs of its pods"
	case port != nil:
		return fmt.Sprintf("UDP port %s, which the tunnel %s uses, is blocked between the nodes; "+
			"open it in both directions", port[1], name[1])
	case strings.Contains(link, " ipip "):
		return "IP-in-IP (IP protocol 4) is dropped between the nodes; allow it, or use a pod network with VXLAN"
	case strings.Contains(link, " wireguard "):
		return fmt.Sprintf("the UDP port of the WireGuard tunnel %s is blocked between the nodes; "+
			"open it in both directions", name[1])
	}
	return fmt.Sprintf("pods' packets leave by %s with no tunnel, and the network drops pod addresses, "+
		"as OpenStack and public clouds do; "+
		"allow podSubnet on the nodes' ports, or use a pod network that always uses VXLAN. "+
		"If the pod network shares its routes by BGP, TCP port 179 must be open too", name[1])
}

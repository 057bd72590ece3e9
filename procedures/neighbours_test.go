package procedures

import (
	"net/netip"
	"strings"
	"testing"

	"installer/internal/cluster"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestAnUnlistedNodeIsStillANeighbour(t *testing.T) {
	p := &convergence{Cluster: openHosts(t, fiveHosts, nil), strays: []inventory.Node{{Name: "lost", InternalAddress: netip.MustParseAddr("192.0.2.9")}, {Name: "nowhere"}}}
	hosttest.WantEqual(t, strings.Join(cluster.Names(p.neighbours()), " "), "cp1 cp2 cp3 w1 w2 lost")
}

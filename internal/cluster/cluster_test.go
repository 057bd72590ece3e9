package cluster

import (
	"testing"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestAMinorIsResolvedThroughTheProxy(t *testing.T) {
	m := hosttest.New(t)
	m.Facts.Programs = []string{"curl"}
	m.Fake("curl", `[ "$https_proxy" = http://proxy.example:3128 ] && echo v1.31.99`)
	c := &Cluster{Hosts: []*host.Host{m.Host()}}
	c.Inventory = &inventory.Cluster{}
	c.Inventory.Proxy.HTTPS = "http://proxy.example:3128"
	c.Hosts[0].Settle(c.Inventory)
	hosttest.WantEqual(t, c.Resolve(t.Context(), 31).String(), "v1.31.99")
}

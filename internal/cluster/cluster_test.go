package cluster

import (
	"context"
	"testing"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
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

// interrupting ends the run just as its command has answered.
type interrupting struct {
	remote.Conn
	interrupt func()
}

func (c interrupting) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	defer c.interrupt()
	return c.Conn.Run(ctx, cmd)
}

func TestAnInterruptAfterTheLastLoginIsAnError(t *testing.T) {
	m := hosttest.New(t)
	m.Boot()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := Open(ctx, Source{
		Inventory: &inventory.Cluster{Nodes: []inventory.Node{m.Node}},
		Connect: func(context.Context, inventory.Node) (remote.Conn, error) {
			return interrupting{m.Host().Conn(), interrupt}, nil
		},
	})
	hosttest.WantEqual(t, err, context.Canceled)
}

package etcd

import (
	"context"
	"errors"
	"net"
	"testing"
	"testing/synctest"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// walledConn fails every connection for a reason. With none, it drops the packets.
type walledConn struct {
	remote.Conn
	reason string
}

func (c walledConn) Dial(ctx context.Context, address string) (net.Conn, error) {
	if c.reason == "" {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return nil, errors.New("connect to " + address + ": " + c.reason)
}

func TestAClosedPeerPortIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := func(in, out string) error {
			return CheckPeerPort(t.Context(), host.New(inventory.Node{Name: "new"}, walledConn{reason: out}),
				host.New(inventory.Node{Name: "old"}, walledConn{reason: in}))
		}
		hosttest.WantEqual(t, check("Connection refused", "Connection refused"), nil)
		hosttest.WantError(t, check("", "Connection refused"), "old cannot reach port 2380 of new")
		hosttest.WantError(t, check("Connection refused", "No route to host"), "new cannot reach port 2380 of old")
	})
}

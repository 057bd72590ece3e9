package balancer

import (
	"context"
	"errors"
	"net/netip"
	"testing"
	"time"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestHandOver(t *testing.T) {
	const holding = `echo "2: eth0 inet 192.0.2.250/32 scope global"`
	inv := &inventory.Cluster{VIPs: []inventory.VIP{{IP: netip.MustParseAddr("192.0.2.250"), Hosts: []inventory.VIPHost{{Name: "lb1"}, {Name: "lb2"}}}}}
	leaving, heir := hosttest.New(t), hosttest.New(t)
	leaving.Node.Name, heir.Node.Name = "lb1", "lb2"
	leaving.Fake("systemctl", "")
	others := []*host.Host{heir.Host()}

	leaving.Fake("ip", "")
	hosttest.WantEqual(t, HandOver(t.Context(), leaving.Host(), others, inv), nil)
	leaving.Fake("ip", holding)
	hosttest.WantError(t, HandOver(t.Context(), leaving.Host(), nil, inv), "no other balancer answers")
	hosttest.WantEqual(t, leaving.Calls("systemctl"), "")

	heir.Fake("ip", holding)
	hosttest.WantEqual(t, HandOver(t.Context(), leaving.Host(), others, inv), nil)
	hosttest.WantText(t, leaving.Calls("systemctl"), "stop keepalived", "!start")

	// The wait is given up once the heir has been asked and holds nothing.
	heir.Fake("ip", `touch "$ROOT/asked"`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for ctx.Err() == nil && !heir.Exists("/asked") {
			time.Sleep(10 * time.Millisecond)
		}
		cancel()
	}()
	hosttest.WantEqual(t, errors.Is(HandOver(ctx, leaving.Host(), others, inv), context.Canceled), true)
	hosttest.WantText(t, leaving.Calls("systemctl"), "stop keepalived", "start keepalived")
}

package endpoint

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// A read begins every half second and takes 120 ms. An x is one that fails.
func TestAvailabilityTally(t *testing.T) {
	for reads, want := range map[string]string{
		"":         "0 of 0 reads succeeded",
		"....":     "4 of 4 reads succeeded",
		".x.x.":    "3 of 5 reads succeeded; the longest gap was 100ms",
		".xxx.xx.": "3 of 8 reads succeeded; the longest gap was 1.1s",
		"x.xxxx":   "1 of 6 reads succeeded; the longest gap was 1.6s",
	} {
		var tally availability
		for i, read := range reads {
			started := time.Unix(1e9, 0).Add(time.Duration(i) * 500 * time.Millisecond)
			tally.add(started, started.Add(120*time.Millisecond), read != 'x')
		}
		hosttest.WantEqual(t, tally.String(), want)
	}
}

type failingDial struct {
	remote.Conn
	err error
}

func (c failingDial) Dial(context.Context, string) (net.Conn, error) { return nil, c.err }

func TestAHostThatForbidsForwardingIsNotTakenForAnOutage(t *testing.T) {
	forbids := host.New(inventory.Node{Name: "w1"}, failingDial{err: remote.ErrNoForwarding})
	seesOutage := host.New(inventory.Node{Name: "cp1"}, failingDial{err: errors.New("connection refused")})
	from, err := firstToForward(t.Context(), "192.0.2.1:6443", forbids, seesOutage)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, from, seesOutage)
	_, err = firstToForward(t.Context(), "192.0.2.1:6443", forbids)
	hosttest.WantError(t, err, "does not forward")
}

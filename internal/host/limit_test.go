package host_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// slowConn answers every command after a day.
type slowConn struct{ remote.Conn }

func (slowConn) Run(ctx context.Context, _ remote.Cmd) ([]byte, error) {
	select {
	case <-time.After(24 * time.Hour):
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestAReadThatHangsEndsButAChangeIsNotCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := host.New(inventory.Node{Name: "w1"}, slowConn{})
		_, err := h.Query(t.Context(), remote.Command("df", "/var/lib"))
		hosttest.WantError(t, err, "`df /var/lib` has not ended in 10m")
		hosttest.WantEqual(t, h.Do(t.Context(), remote.Command("sync")), nil)
	})
}

package backups

import (
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestWithNoScheduleABareHostHasNoDrift(t *testing.T) {
	inv := &inventory.Cluster{Name: "c", WithoutLogins: func() string { return "" }, Backups: inventory.Backups{Keep: 5}}
	changes := hosttest.New(t).Plan(func(h *host.Host) engine.Action { return Keep(h, inv) })
	hosttest.WantEqual(t, len(engine.Visible(changes)), 0)
}

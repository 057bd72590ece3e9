package procedures

import (
	"testing"
	"testing/synctest"
	"time"

	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestTheHeadStartEndsWithTheFirstAPIOrItsLimit(t *testing.T) {
	c := openHosts(t, fiveHosts, nil)
	hosttest.WantEqual(t, (&convergence{Cluster: c}).newHeadStart().over, nil)
	for founded, want := range map[time.Duration]time.Duration{10 * time.Second: 10 * time.Second, time.Hour: longestHeadStart} {
		synctest.Test(t, func(t *testing.T) {
			planes, began := c.With(inventory.ControlPlane), time.Now()
			start := (&convergence{Cluster: c, founder: planes[0]}).newHeadStart()
			defer time.AfterFunc(founded, start.end).Stop()
			hosttest.WantEqual(t, engine.Converge(t.Context(), start.over.Action), nil)
			hosttest.WantEqual(t, time.Since(began), want)
			hosttest.WantEqual(t, start.runnerUp, planes[1])
		})
	}
}

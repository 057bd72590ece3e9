package procedures

import (
	"context"
	"sync"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
)

// longestHeadStart is less than init and the control planes' joins take, so it does not delay hosts that are slow to prepare.
const longestHeadStart = 25 * time.Second

// headStart leaves the mirrors, and whatever else the hosts share, to those that a new cluster needs first.
type headStart struct {
	over     *engine.Step // nil unless the cluster is new and has several control planes
	end      func()
	runnerUp *host.Host // the control plane that joins first
}

func (p *convergence) newHeadStart() headStart {
	founded := make(chan struct{})
	start := headStart{end: sync.OnceFunc(func() { close(founded) })}
	for _, h := range p.With(inventory.ControlPlane) {
		if h != p.founder && start.runnerUp == nil {
			start.runnerUp = h
		}
	}
	if p.founder == nil || p.restoring != nil || start.runnerUp == nil {
		return start
	}
	start.over = p.Add("head start", "", wait("the first control plane", func(ctx context.Context) error {
		select {
		case <-founded:
		case <-time.After(longestHeadStart):
		case <-ctx.Done():
		}
		return ctx.Err()
	}))
	return start
}

package procedures

import (
	"installer/internal/engine"
	"installer/internal/host"
)

// reachOut adds what a host needs before it downloads anything, and returns the step that ends it.
func (p *convergence) reachOut(_ *host.Host, claim *engine.Step) *engine.Step { return claim }

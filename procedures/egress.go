package procedures

import (
	"installer/internal/component/egress"
	"installer/internal/engine"
	"installer/internal/host"
)

// reachOut adds what a host needs before it downloads anything, and returns the step that ends it.
func (p *convergence) reachOut(h *host.Host, claim *engine.Step) *engine.Step {
	return p.Add("outside access", h.Name, engine.Sequence{egress.Authorities(h, p.Inventory), egress.KeepRouter(h, p.Inventory)}, claim)
}

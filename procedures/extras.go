package procedures

import (
	"installer/internal/engine"
	"installer/internal/host"
)

// placeFiles adds the user's own files, which are in place before kubeadm runs or a component restarts.
func (p *convergence) placeFiles(_ *host.Host, packages *engine.Step) *engine.Step { return packages }

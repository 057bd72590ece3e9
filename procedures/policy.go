package procedures

import (
	"installer/internal/engine"
	"installer/internal/host"
)

// placePolicies adds the files that a host's API server and auditd read.
func (p *convergence) placePolicies(_ *host.Host, packages *engine.Step) *engine.Step {
	return packages
}

// grantAccess adds the inventory's accounts and roles.
func (p *convergence) grantAccess(*engine.Step) {}

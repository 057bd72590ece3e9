package main

import (
	"slices"

	"installer/internal/diag"
	"installer/internal/preflight"
)

// refuseForeignHosts stops a command before it does anything with a host that has another cluster's name or CA.
func (s *session) refuseForeignHosts() error {
	// These make the same test, and then report such a host, work around it, or remove it.
	judges := []string{"status", "check", "certs list", "backup", "restore", "remove-node"}
	if slices.Contains(judges, commandName(s.cli)) {
		return nil
	}
	if err := preflight.ForeignHosts(s.cluster).Err(); err != nil {
		return diag.Refuse("%w", err)
	}
	return nil
}

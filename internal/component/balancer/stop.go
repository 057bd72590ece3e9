package balancer

import (
	_ "embed"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed retire.sh
var retireScript string

// Stop stops and disables keepalived, then haproxy, and removes the files that we wrote. The packages stay.
// On a host without the balancer role it touches only a service that we had set up.
func Stop(h *host.Host) engine.Action {
	adopted := h.Is(inventory.Balancer)
	return engine.Sequence{
		retire(h, "keepalived", adopted),
		retire(h, "haproxy", adopted, haproxySocket, haproxyState, takenOutFolder),
	}
}

// retire undoes a resource.Service. With adopted, it also stops a unit that we did not set up.
func retire(h *host.Host, program string, adopted bool, leftovers ...string) engine.Action {
	unit, config := h.Program(program).Service, h.Program(program).Config
	record, previous := layout.Owned+"/"+unit, layout.Previous+"/"+unit
	found := h.Probe(remote.Script("find", `
[ ! -e "$2" ] && [ ! -e "$3" ] || echo ours
! systemctl is-active --quiet "$1" && ! systemctl is-enabled --quiet "$1" 2>/dev/null || echo running`,
		unit+".service", record, previous))
	due := found.Is(func(state string) bool { return strings.Contains(state, "ours") || adopted && state != "" })
	args := append([]string{unit + ".service", config, strings.TrimSpace(header), record, previous}, leftovers...)
	cmd := host.TreeScript("retire", retireScript, args...)
	cmd.Name = "retire " + unit
	change := engine.Change{Op: engine.Delete, Kind: "service", Name: unit, Summary: "stop and disable"}
	return resource.When(due, change, h.Doing(cmd))
}

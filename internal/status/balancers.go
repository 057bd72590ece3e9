package status

import (
	"fmt"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/diag"
	"installer/internal/endpoint"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

// remark is a finding about a haproxy, without its host.
type remark struct {
	message, fix string
	problem      bool
}

// checkBalancers reports once what many nodes' own haproxies have in common.
func (a assessment) checkBalancers() {
	var remarks []remark
	about := map[remark][]string{}
	report := func(name string, r remark) {
		if r.problem {
			a.Problem(name, r.message, r.fix)
		} else {
			a.Warning(name, r.message, r.fix)
		}
	}
	controlPlanes := cluster.Members(a.cluster.With(inventory.ControlPlane))
	for _, h := range endpoint.Proxies(a.cluster.Inventory, a.cluster.Hosts) {
		local := !h.Is(inventory.Balancer)
		if local && !h.Facts.State.Member() {
			continue
		}
		a.checkBalancer(h, controlPlanes, func(r remark) {
			if !local {
				report(h.Name, r)
			} else if about[r] = append(about[r], h.Name); len(about[r]) == 1 {
				remarks = append(remarks, r)
			}
		})
	}
	for _, r := range remarks {
		if names := about[r]; len(names) == 1 {
			report(names[0], r)
		} else {
			report("", remark{"on " + diag.Some(names, hostsNamed) + ", " + r.message, r.fix, r.problem})
		}
	}
}

// hostsNamed is how many hosts a shared row or finding names.
const hostsNamed = 3

func (a assessment) checkBalancer(h *host.Host, controlPlanes []*host.Host, note func(remark)) {
	row := Balancer{Name: h.Name, Running: balancer.Runs(h), NodeLocal: !h.Is(inventory.Balancer), Backends: []Backend{}}
	if !row.Running {
		a.fault(h.Name, "haproxy is not running", runApply)
	}
	backends := a.seen.hosts[h.Name].backends
	for _, b := range backends {
		if port := b.Address.Port(); port == kubeadmconfig.APIPort || port == 0 {
			row.Backends = append(row.Backends, a.checkBackend(h.Name, b, note))
		}
	}
	for _, cp := range controlPlanes {
		serves := func(b balancer.Backend) bool { return b.Serves(cp.Node) }
		if len(backends) > 0 && !slices.ContainsFunc(backends, serves) {
			note(remark{"haproxy has no backend for " + cp.Name, runApply, true})
		}
	}
	a.Balancers = append(a.Balancers, row)
}

func (a assessment) checkBackend(balancerName string, b balancer.Backend, note func(remark)) Backend {
	row := Backend{Name: b.Server, Address: b.Address.String(), State: "up"}
	expected := a.inMaintenance(balancerName) || a.hostInMaintenance(b.Serves)
	switch {
	case b.Maintenance:
		row.State = "maintenance"
		if !expected && !slices.Contains(a.seen.takenOut, b.Server) {
			note(remark{message: "the backend " + b.Server + " is disabled in haproxy"})
		}
	case !b.Up:
		row.State = "down"
		if !expected {
			note(remark{
				"the backend " + b.Server + " fails its health check",
				"repair that API server, or open port 6443 to the balancer", true,
			})
		}
	}
	return row
}

func (a assessment) checkVIPs() {
	inService := func(h inventory.VIPHost) bool { return !a.inMaintenance(h.Name) }
	for _, vip := range a.cluster.Inventory.VIPs {
		holders, asked := a.seen.holders[vip.IP]
		a.VIPs = append(a.VIPs, VIP{vip.IP.String(), append([]string{}, holders...)})
		if len(holders) > 1 {
			a.Problem("", fmt.Sprintf("%s is on %s at once", vip.IP, strings.Join(holders, " and ")),
				"let VRRP (IP protocol 112) pass between them")
		} else if asked && len(holders) == 0 && slices.ContainsFunc(vip.Hosts, inService) {
			a.Problem("", fmt.Sprintf("no balancer that answers holds %s", vip.IP),
				runApply+", which starts haproxy and keepalived")
		}
	}
}

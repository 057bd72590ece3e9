package preflight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"installer/internal/cluster"
	"installer/internal/component/plugins"
	"installer/internal/component/trial"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
)

// reachCheck is the name under which ignorePreflightErrors turns what the tests between hosts find into warnings.
const reachCheck = "HostToHost"

// Reach tests the ports and the VIPs between hosts that run nothing of a cluster yet. Unlike the other checks it
// starts listeners and borrows the VIPs, for some seconds.
func Reach(
	ctx context.Context, inv *inventory.Cluster, set *plugins.Set, hosts []*host.Host,
) (report Report, err error) {
	report.run(ignores(inv, reachCheck), func(r *Report) {
		err = tryPaths(ctx, r, pathsAmong(inv, set, hosts), func(*host.Host) bool { return true })
		for _, vip := range inv.VIPs {
			if err == nil && len(r.Problems) == 0 { // or the VIP would take the blame for a closed port
				err = tryVIP(ctx, r, inv, vip, hosts)
			}
		}
	})
	return report, err
}

// ReachFrom tests the ports between a new host and control planes that run, on which it starts nothing.
func ReachFrom(
	ctx context.Context, inv *inventory.Cluster, set *plugins.Set, h *host.Host, controlPlanes []*host.Host,
) (report Report, err error) {
	paths := pluginPaths(set, controlPlanes[0], h)
	for _, cp := range controlPlanes {
		paths = slices.Concat(paths, tcpPaths(inv, h, cp), tcpPaths(inv, cp, h))
	}
	report.run(ignores(inv, reachCheck), func(r *Report) {
		err = tryPaths(ctx, r, paths, func(other *host.Host) bool { return other == h })
	})
	return report, err
}

// attempt is one test of some paths.
type attempt struct {
	mutex     sync.Mutex
	listening map[trial.Socket]bool
	outcomes  map[path]trial.Outcome
}

func tryPaths(ctx context.Context, r *Report, paths []path, mayListen func(*host.Host) bool) error {
	// A loss may be chance, so what has failed is tried once more.
	var a *attempt
	for range 2 {
		a = &attempt{listening: map[trial.Socket]bool{}, outcomes: map[path]trial.Outcome{}}
		if err := a.run(ctx, paths, mayListen); err != nil {
			return err
		}
		paths = slices.DeleteFunc(paths, a.passed)
	}
	a.report(r, paths)
	return nil
}

func (a *attempt) run(ctx context.Context, paths []path, mayListen func(*host.Host) bool) error {
	from, to := map[*host.Host][]path{}, map[*host.Host][]path{}
	for _, p := range paths {
		if from[p.from] = append(from[p.from], p); mayListen(p.to) {
			to[p.to] = append(to[p.to], p)
		}
	}
	each := func(groups map[*host.Host][]path, do func(context.Context, *host.Host, []path) error) error {
		hosts := slices.SortedFunc(maps.Keys(groups), func(a, b *host.Host) int { return strings.Compare(a.Name, b.Name) })
		return cluster.Each(ctx, hosts, func(h *host.Host) error { return do(ctx, h, groups[h]) })
	}
	err := each(to, a.listen)
	if err == nil {
		err = each(from, a.connect)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(err, each(to, a.stop))
}

func (a *attempt) listen(ctx context.Context, h *host.Host, paths []path) error {
	var sockets []trial.Socket
	for _, p := range paths {
		if !slices.Contains(sockets, p.socket) {
			sockets = append(sockets, p.socket)
		}
	}
	busy, err := trial.Listen(ctx, h, sockets)
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, socket := range sockets {
		a.listening[socket] = !slices.Contains(busy, socket)
	}
	return err
}

func (a *attempt) connect(ctx context.Context, h *host.Host, paths []path) error {
	sockets := make([]trial.Socket, len(paths))
	for i, p := range paths {
		sockets[i] = p.socket
	}
	outcomes, err := trial.Connect(ctx, h, sockets...)
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for i, outcome := range outcomes {
		a.outcomes[paths[i]] = outcome
	}
	return err
}

func (a *attempt) stop(ctx context.Context, h *host.Host, paths []path) error {
	heard, err := trial.Stop(ctx, h)
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, p := range paths {
		if p.socket.Kind == trial.UDP && a.listening[p.socket] && !slices.Contains(heard, p.from.Name) {
			a.outcomes[p] = trial.Silent
		}
	}
	return err
}

// passed takes a refusal for an answer where the listener is not ours, since that program may be restarting.
func (a *attempt) passed(p path) bool {
	return a.outcomes[p] == trial.Open || a.outcomes[p] == trial.Refused && !a.listening[p.socket]
}

// report gives one finding for each port, however many hosts have missed it.
func (a *attempt) report(r *Report, failed []path) {
	sources := map[trial.Socket][]string{}
	for _, p := range failed {
		if !slices.Contains(sources[p.socket], p.from.Name) {
			sources[p.socket] = append(sources[p.socket], p.from.Name)
		}
	}
	for _, p := range failed {
		names := sources[p.socket]
		if delete(sources, p.socket); names == nil {
			continue
		}
		port := fmt.Sprintf("%s port %d", strings.ToUpper(string(p.socket.Kind)), p.socket.Address.Port())
		reason := a.outcomes[p].Reason()
		if p.socket.Kind == trial.UDP {
			reason = "nothing arrives"
		}
		r.add(!p.optional, p.to.Name,
			fmt.Sprintf("%s, for %s, cannot be reached from %s: %s", port, p.program, diag.Some(names, 5), reason),
			"allow "+port+" between the hosts' internal addresses, "+
				"in the provider's security groups and in any firewall of your own")
	}
}

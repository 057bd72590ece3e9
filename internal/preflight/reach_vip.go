package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/trial"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

const (
	antiSpoofing = "the network drops packets of addresses that it has not given to the host, " +
		"as OpenStack and public clouds do"
	vipFix = "allow the VIP on every balancer's port (OpenStack: allowed address pairs); or remove vrrp_ips, " +
		"and set control_plain.internal to a load balancer of the provider's or to one balancer's own address"
	takenFix = "choose a free address in vrrp_ips, or take it off that machine"
)

func apiSocket(ip netip.Addr) trial.Socket {
	return trial.Socket{Kind: trial.TCP, Address: netip.AddrPortFrom(ip, kubeadmconfig.APIPort)}
}

// tryVIP has each balancer hold a VIP in turn, while a host on its link calls it. From beyond a router,
// which would remember the wrong holder, only ReachVIP can tell.
func tryVIP(ctx context.Context, r *Report, inv *inventory.Cluster, vip inventory.VIP, hosts []*host.Host) error {
	devices := map[*host.Host]string{}
	for _, h := range hosts {
		if i := slices.IndexFunc(vip.Hosts, func(v inventory.VIPHost) bool { return v.Name == h.Name }); i >= 0 {
			own, _ := h.Facts.Lookup(h.AddressLike(vip.IP))
			if devices[h] = cmp.Or(vip.Hosts[i].Interface, vip.Interface, "auto"); devices[h] == "auto" {
				devices[h] = own.Interface
			}
		}
	}
	balancers := cluster.Filter(hosts, func(h *host.Host) bool { return devices[h] != "" })
	release := func(ctx context.Context, h *host.Host) (bool, error) { return trial.Release(ctx, h, vip.IP) }
	owners, err := cluster.Gather(ctx, balancers, release)
	inUse := slices.ContainsFunc(hosts, func(h *host.Host) bool { // by an earlier run's keepalived, now or in a moment
		_, held := h.Facts.Lookup(vip.IP)
		return owners[h.Name] || held && devices[h] == "" || balancer.Runs(h) && h.Facts.State.Cluster == inv.Name
	})
	neighbours := cluster.Filter(hosts, func(h *host.Host) bool { return onLink(h, vip.IP) })
	if err != nil || inUse || len(neighbours) == 0 {
		return err
	}

	answered, hardware, err := call(ctx, neighbours[0], trial.QuickTCP, vip.IP)
	switch {
	case err != nil:
		return err
	case answered && hardware != "":
		r.Problem("", fmt.Sprintf("the VIP %s is in use: the machine with the hardware address %s answers there",
			vip.IP, hardware), takenFix)
		return nil
	case hardware != "": // a provider's network answers for an address that is reserved, too
		r.Warning("", fmt.Sprintf("the VIP %s may be in use: the hardware address %s claims it", vip.IP, hardware),
			"unless that is the network itself, "+takenFix)
	}
	for _, h := range balancers {
		if i := slices.IndexFunc(neighbours, func(other *host.Host) bool { return other != h }); i >= 0 {
			if err := tryHolder(ctx, r, vip.IP, h, devices[h], neighbours[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func onLink(h *host.Host, ip netip.Addr) bool {
	holds := func(a host.Address) bool { return !a.Prefix.IsSingleIP() && a.Prefix.Contains(ip) }
	return slices.ContainsFunc(h.Facts.Addresses, holds)
}

// call reports whether anything answers a host at an address, and which hardware address has claimed it.
func call(ctx context.Context, h *host.Host, kind trial.Kind, ip netip.Addr) (_ bool, hardware string, err error) {
	var outcomes []trial.Outcome
	if _, err = trial.Forget(ctx, h, ip); err == nil {
		outcomes, err = trial.Connect(ctx, h, trial.Socket{Kind: kind, Address: apiSocket(ip).Address})
	}
	if err == nil {
		hardware, err = trial.Forget(ctx, h, ip)
	}
	if err != nil {
		return false, "", fmt.Errorf("%s: %w", h.Name, err)
	}
	return outcomes[0].Answered(), hardware, nil
}

func tryHolder(ctx context.Context, r *Report, vip netip.Addr, h *host.Host, device string, caller *host.Host) error {
	if err := trial.Hold(ctx, h, vip, device); err != nil {
		return fmt.Errorf("%s: %w", h.Name, err)
	}
	answered, _, err := call(ctx, caller, trial.TCP, vip)
	if err == nil && !answered {
		answered, _, err = call(ctx, caller, trial.TCP, vip)
	}
	if _, released := trial.Release(ctx, h, vip); err != nil || released != nil || answered {
		return errors.Join(err, released)
	}
	return diagnoseVIP(ctx, r, vip, h, caller, "")
}

// diagnoseVIP tells a network that drops the VIP from a port that is closed at any address.
func diagnoseVIP(ctx context.Context, r *Report, vip netip.Addr, holder, caller *host.Host, advice string) error {
	outcomes, err := trial.Connect(ctx, caller, apiSocket(holder.InternalAddress))
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", caller.Name, err)
	case outcomes[0].Answered():
		r.Problem(holder.Name, fmt.Sprintf("the VIP %s cannot be reached while this host holds it, "+
			"although the host's own address can: %s", vip, antiSpoofing), vipFix+advice)
	default:
		r.Problem(holder.Name, fmt.Sprintf("TCP port %d cannot be reached from %s, "+
			"at the VIP %s or at the host's own address", kubeadmconfig.APIPort, caller.Name, vip),
			"allow that port from the nodes to the balancers. If it is allowed at the VIP, "+antiSpoofing+": "+vipFix+advice)
	}
	return nil
}

// ReachVIP has the control planes call the API's VIP, once keepalived has given it to a balancer.
func ReachVIP(
	ctx context.Context, inv *inventory.Cluster, balancers, controlPlanes []*host.Host,
) (report Report, err error) {
	vip := inv.ControlPlain.Internal
	holders, err := balancer.Holders(ctx, balancers, inv)
	i := slices.IndexFunc(balancers, func(h *host.Host) bool { return strings.Join(holders[vip], " ") == h.Name })
	if err != nil || i < 0 {
		return report, err
	}
	callers := cluster.Filter(controlPlanes, func(h *host.Host) bool { return h != balancers[i] })
	answered, err := cluster.Gather(ctx, callers, func(ctx context.Context, h *host.Host) (bool, error) {
		for range 3 { // routers may take some seconds to learn of the holder
			if outcomes, err := trial.Connect(ctx, h, apiSocket(vip)); err != nil || outcomes[0].Answered() {
				return true, err
			}
		}
		return false, nil
	})
	if j := slices.IndexFunc(callers, func(h *host.Host) bool { return !answered[h.Name] }); err == nil && j >= 0 {
		report.run(ignores(inv, reachCheck), func(r *Report) {
			err = diagnoseVIP(ctx, r, vip, balancers[i], callers[j],
				". Before you take the balancer role from a host, run `installer reset`")
		})
	}
	return report, err
}

package importer

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/component/balancer"
	"installer/internal/doc"
	"installer/internal/host"
	"installer/internal/inventory"
)

// vip is a virtual address, and the balancers that may hold it.
type vip struct {
	address  netip.Addr
	routerID int
	holders  []holder
}

type holder struct {
	*machine
	balancer.FoundInstance
}

func (s *survey) balancers() []*machine {
	return slices.DeleteFunc(slices.Clone(s.machines), func(m *machine) bool { return !m.Is(inventory.Balancer) })
}

// runsHAProxy tells a service from a static Pod by its file.
func (m *machine) runsHAProxy() bool {
	return m.texts["haproxy"] != "" &&
		slices.ContainsFunc(m.facts.Listeners, func(l host.Listener) bool { return l.Process == "haproxy" })
}

func (m *machine) has(address netip.Addr) bool {
	_, found := m.facts.Lookup(address)
	return found || m.InternalAddress == address
}

// instanceOf returns the VRRP instance that has an address on a machine.
func (m *machine) instanceOf(address netip.Addr) (balancer.FoundInstance, bool) {
	for _, candidate := range balancer.FindInstances(m.texts["keepalived"]) {
		if slices.Contains(candidate.Addresses, address) {
			return candidate, true
		}
	}
	return balancer.FoundInstance{}, false
}

// findBalancers logs in at the endpoint's address unless a node has it, and then to the peers that keepalived names.
func (s *survey) findBalancers(ctx context.Context, connect Connect) error {
	address := s.endpoint.address
	if !address.IsValid() {
		return nil
	}
	if !s.endpoint.onUsualPort() {
		s.leftAlone.add("The balancer at %s, since it serves the API on port %s", address, s.endpoint.port)
		return nil
	}
	all, wanted := slices.Clone(s.machines), append(s.holderOf(address), address)
	askPeers := func(m *machine) {
		vrrp, _ := m.instanceOf(address)
		wanted = append(wanted, vrrp.Peers...)
	}
	for _, m := range all {
		askPeers(m)
	}
	for i := 0; i < len(wanted); i++ { // one at a time, since the holder of a VIP is also a peer
		if slices.ContainsFunc(all, func(m *machine) bool { return m.has(wanted[i]) }) {
			continue
		}
		other := &machine{Node: s.logins.node(wanted[i].String(), wanted[i].String())}
		other.InternalAddress = wanted[i]
		if err := s.visit(ctx, connect, []*machine{other}); err != nil {
			return err
		}
		if !slices.ContainsFunc(all, func(m *machine) bool { return other.has(m.InternalAddress) }) {
			all = append(all, other)
			askPeers(other)
		}
	}
	s.adoptBalancers(all)
	s.listVIPs()
	return nil
}

// holderOf returns the own address of the host that holds a VIP, if a node has both as neighbours on one interface.
// known_hosts has a key for that address, and none for the VIP.
func (s *survey) holderOf(virtual netip.Addr) []netip.Addr {
	for _, m := range s.machines {
		hardware, at := "", map[string][]netip.Addr{}
		for line := range strings.Lines(m.texts["neighbours"]) {
			_, rest, known := strings.Cut(line, " lladdr ")
			link, _, _ := strings.Cut(rest, " ")
			ip, _ := netip.ParseAddr(strings.Fields(line + " .")[0]) // what is no address has no family
			if ip == virtual {
				hardware = link
			} else if known && ip.BitLen() == virtual.BitLen() && ip.IsGlobalUnicast() {
				at[link] = append(at[link], ip)
			}
		}
		if own := at[hardware]; len(own) == 1 { // a router that answers for many is no holder
			return own
		}
	}
	return nil
}

// adoptBalancers gives the role to the machines whose haproxy serves the endpoint.
func (s *survey) adoptBalancers(all []*machine) {
	address := s.endpoint.address
	for _, m := range all {
		vrrp, shares := m.instanceOf(address)
		switch {
		case m.object == nil && m.silence != nil && m.InternalAddress != address:
			s.toDo.add("Add the balancer at %s, a peer in keepalived.conf that did not answer (%v)", m.Name, m.silence)
		case m.object == nil && m.silence != nil:
			s.leftAlone.add("The balancer at %s, where the login failed (%v). Tell it of new control planes yourself",
				address, m.silence)
		case m.runsHAProxy() && (shares || m.object == nil && m.has(address)):
			if m.object == nil {
				s.name(m, vrrp)
			}
			if m.Roles = append(m.Roles, inventory.Balancer); shares && len(vrrp.Peers) == 0 {
				s.leftAlone.add("Any other holder of %s that is not a node: keepalived.conf names no peers", address)
			}
		case m.has(address) && (m.object == nil || m.InternalAddress != address):
			s.leftAlone.add("What serves the API at %s, which is no haproxy with keepalived", address)
		}
	}
}

// listVIPs finds all the addresses that the balancers share, the endpoint's among them.
func (s *survey) listVIPs() {
	for _, m := range s.balancers() {
		for _, vrrp := range balancer.FindInstances(m.texts["keepalived"]) {
			for _, virtual := range vrrp.Addresses {
				i := slices.IndexFunc(s.vips, func(v *vip) bool { return v.address == virtual })
				if i < 0 {
					i, s.vips = len(s.vips), append(s.vips, &vip{address: virtual, routerID: vrrp.RouterID})
				}
				s.vips[i].holders = append(s.vips[i].holders, holder{m, vrrp})
			}
		}
	}
}

// name lists a balancer that is no node, under its own name and address in place of a virtual one.
func (s *survey) name(m *machine, vrrp balancer.FoundInstance) {
	if virtual := m.InternalAddress; slices.Contains(vrrp.Addresses, virtual) {
		held, _ := m.facts.Lookup(virtual)
		own := vrrp.Source
		for _, candidate := range m.facts.Addresses {
			ip := candidate.Prefix.Addr()
			if _, floats := m.instanceOf(ip); candidate.Interface == held.Interface && ip.Is4() == virtual.Is4() &&
				ip.IsGlobalUnicast() && !floats {
				own = cmp.Or(own, ip)
			}
		}
		m.InternalAddress = cmp.Or(own, virtual)
		login := s.logins.node(m.InternalAddress.String(), m.InternalAddress.String())
		m.Login, m.ConnectTo = login.Login, login.ConnectTo
	}
	m.Name = strings.ToLower(m.texts["hostname"])
	if !dnsName.MatchString(m.Name) || m.Name == "localhost" ||
		slices.ContainsFunc(s.machines, func(other *machine) bool { return other.Name == m.Name }) {
		parts := strings.FieldsFunc(m.InternalAddress.String(), func(r rune) bool { return r == '.' || r == ':' })
		m.Name = "balancer-" + strings.Join(parts, "-")
	}
	s.machines = append(s.machines, m)
}

func (s *survey) describeVIPs() {
	if len(s.balancers()) > 0 {
		s.leftAlone.add("The balancers' haproxy.cfg and keepalived.conf, with their other listeners")
	}
	list := &doc.Node{Kind: doc.List}
	for _, v := range s.vips {
		item := literal(map[string]any{"ip": v.address.String()})
		if v.routerID != 0 && v.routerID != int(v.address.As16()[15]) {
			put(item, v.routerID, "router_id")
		}
		var hosts []any
		for _, h := range v.holders {
			keys := map[string]any{"name": h.Name, "priority": h.Priority}
			if own, _ := h.facts.Lookup(h.InternalAddress); h.Device != "" && h.Device != own.Interface {
				keys["interface"] = h.Device
			}
			hosts = append(hosts, keys)
			if h.HasPassword {
				s.comments[item] = "Its VRRP password is not printed. Before you add a balancer, set password: '" +
					fromEnv("VRRP_PASSWORD") + "'"
			}
		}
		put(item, hosts, "hosts")
		list.Append(item)
	}
	put(s.root, list, "vrrp_ips")
}

package balancer

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"installer/internal/inventory"
)

// haproxyEditor changes in somebody else's haproxy.cfg only what differs from the inventory.
type haproxyEditor struct {
	*haproxyFile
	node    inventory.Node
	inv     *inventory.Cluster
	members Members
	// held has the ports on which haproxy listens, perhaps by another file.
	held map[int]bool
	// resolve returns the addresses of a server's host name.
	resolve func(name string) []netip.Addr
	// remarks say what the inventory asks for in vain.
	remarks []string

	// nodeAt has the node that each known name and address stands for.
	nodeAt map[string]string
}

func (e *haproxyEditor) edit() error {
	addresses, err := bindings(e.node, e.inv)
	if err != nil {
		return err
	}
	e.nodeAt = map[string]string{}
	for _, node := range slices.Concat(e.members.WorkersBefore, e.members.Workers, e.members.ControlPlanes) {
		for _, name := range []string{node.Name, node.Name + "." + e.inv.Name, cmp.Or(node.Address, node.Name)} {
			e.nodeAt[name] = node.Name
		}
		for _, address := range node.Addresses() {
			e.nodeAt[address.String()] = node.Name
		}
	}
	var added configText
	api := e.apiBackends()
	switch {
	case len(api) > 0:
		e.bindVIPs(api[0], addresses)
	case e.held[apiPort] || len(e.listeners(apiPort)) > 0:
		e.remarks = append(e.remarks, "no server line for port 6443 names a control plane, so keep those backends yourself")
	default:
		forwardAPI(&added, e.node, e.inv, addresses, e.members.ControlPlanes,
			"\tmode tcp\n\ttimeout tunnel "+e.inv.Services.LoadBalancer.HAProxy.Defaults.TimeoutTunnel)
	}
	if err := e.followIngress(&added, addresses, api); err != nil {
		return err
	}
	for _, backend := range e.sections {
		if slices.Contains(api, backend) {
			e.keepServers(backend, e.members.ControlPlanes)
		} else if e.listsWorkers(backend) {
			e.keepServers(backend, e.members.Workers)
		}
	}
	e.followLimits(cmp.Or(api...))
	if e.inv.Services.Metrics && !strings.Contains(e.String(), exporter) {
		e.remarks = append(e.remarks, "services.metrics adds no exporter to it")
	}
	e.tail = added.text.String()
	return added.err
}

// nodeOf returns the name of the node that a server line leads to, or nothing.
func (e *haproxyEditor) nodeOf(server *line) string {
	host, _ := splitAddress(server.word(2))
	if address, err := netip.ParseAddr(host); err == nil {
		return e.nodeAt[address.String()]
	}
	if _, known := e.nodeAt[host]; !known {
		e.nodeAt[host] = ""
		for _, address := range e.resolve(host) {
			e.nodeAt[host] = cmp.Or(e.nodeAt[host], e.nodeAt[address.String()])
		}
	}
	return e.nodeAt[host]
}

func portOf(server *line) int {
	_, port := splitAddress(server.word(2))
	return port
}

func namesOf(nodes []inventory.Node) map[string]bool {
	names := map[string]bool{}
	for _, node := range nodes {
		names[node.Name] = true
	}
	return names
}

// apiBackends are those with an API server of this cluster. If some are behind the API's port, the others have
// another purpose, such as a way to one control plane.
func (e *haproxyEditor) apiBackends() []*section {
	controlPlanes := namesOf(e.members.ControlPlanes)
	var usual, others []*section
	for _, backend := range e.sections {
		behind := e.behind(apiPort, backend)
		switch ours := slices.ContainsFunc(backend.servers(), func(server *line) bool {
			return (portOf(server) == apiPort || portOf(server) == 0 && behind) && controlPlanes[e.nodeOf(server)]
		}); {
		case ours && behind:
			usual = append(usual, backend)
		case ours:
			others = append(others, backend)
		}
	}
	if len(usual) > 0 {
		return usual
	}
	return others
}

// listsWorkers reports whether a backend has, on one port, every worker that stays and nothing but workers.
// Where the control planes are the only workers, the port tells their backends apart.
func (e *haproxyEditor) listsWorkers(backend *section) bool {
	servers := backend.servers()
	if len(servers) == 0 || len(e.members.Workers) == 0 || len(e.members.WorkersBefore) == 0 ||
		slices.Contains([]int{apiPort, 2379, 2380, 2381, 10257, 10259}, portOf(servers[0])) {
		return false
	}
	before, after, listed := namesOf(e.members.WorkersBefore), namesOf(e.members.Workers), map[string]bool{}
	for _, server := range servers {
		name := e.nodeOf(server)
		if !before[name] && !after[name] || portOf(server) != portOf(servers[0]) {
			return false
		}
		listed[name] = true
	}
	omitted := func(worker inventory.Node) bool { return before[worker.Name] && !listed[worker.Name] }
	return !slices.ContainsFunc(e.members.Workers, omitted)
}

// keepServers gives a backend exactly these nodes. A new line is modelled on the last one that leads to a node.
func (e *haproxyEditor) keepServers(backend *section, nodes []inventory.Node) {
	servers, wanted, listed := backend.servers(), namesOf(nodes), map[string]bool{}
	var model *line
	for _, server := range servers {
		name := e.nodeOf(server)
		if listed[name], server.removed = true, !wanted[name]; name != "" {
			model = server
		}
	}
	for _, node := range byName(nodes) {
		if listed[node.Name] {
			continue
		}
		address := strings.TrimSuffix(endpoint(node.InternalAddress, portOf(model)), ":0")
		if portOf(model) == 0 && node.InternalAddress.Is6() {
			address += ":" // else its last group would be the port
		}
		model.addSibling(strings.Join(append([]string{"server", node.Name, address}, sharedOptions(model)...), " "))
	}
}

// sharedOptions leaves out of a server's options those that are about that one server.
func sharedOptions(server *line) (options []string) {
	for i := 3; i < len(server.words); i++ {
		switch server.words[i] {
		case "id", "cookie", "addr", "track", "verifyhost":
			i++
		case "", "disabled", "backup":
		default:
			options = append(options, server.raw(i))
		}
	}
	return options
}

// bindVIPs adds the VIPs at which the API's port is not open.
func (e *haproxyEditor) bindVIPs(api *section, addresses []netip.Addr) {
	fronts := slices.DeleteFunc(e.listeners(apiPort), func(s *section) bool { return !s.leadsTo(api) })
	for _, vip := range vipsOf(e.node, e.inv) {
		covers := func(host string) bool {
			address, err := netip.ParseAddr(host)
			return err != nil || address.IsUnspecified() || address == vip.IP // a name or * may well be it
		}
		open := slices.ContainsFunc(fronts, func(s *section) bool { return slices.ContainsFunc(s.hostsAt(apiPort), covers) })
		if len(fronts) > 0 && !open && (addresses == nil || slices.Contains(addresses, vip.IP)) {
			fronts[0].all("bind")[0].addSibling("bind " + endpoint(vip.IP, apiPort) + " transparent")
		}
	}
}

func (e *haproxyEditor) mentioned(key string) bool {
	return e.inv.SetByUser["services.loadbalancer."+key]
}

// followLimits sets the limits and timeouts that the user has written, where they count for the API. api may be nil.
func (e *haproxyEditor) followLimits(api *section) {
	settings := e.inv.Services.LoadBalancer.HAProxy
	missing := map[string]string{} // the lines of a section that the file lacks
	for _, setting := range [][2]string{
		{"global.maxconn", strconv.Itoa(settings.Global.MaxConn)},
		{"defaults.maxconn", strconv.Itoa(settings.Defaults.MaxConn)},
		{"defaults.timeout_connect", settings.Defaults.TimeoutConnect},
		{"defaults.timeout_client", settings.Defaults.TimeoutClient},
		{"defaults.timeout_server", settings.Defaults.TimeoutServer},
		{"defaults.timeout_tunnel", settings.Defaults.TimeoutTunnel},
		{"defaults.timeout_client_fin", settings.Defaults.TimeoutClientFin},
	} {
		if !e.mentioned("haproxy." + setting[0]) {
			continue
		}
		kind, key, _ := strings.Cut(setting[0], ".")
		name, value := strings.NewReplacer("_fin", "-fin", "_", " ").Replace(key), setting[1]
		words, home := strings.Fields(name), e.last(kind, api)
		var lines []*line
		for _, s := range e.sections {
			if kind == "defaults" && api != nil && s.leadsTo(api) { // its own lines override the defaults
				lines = append(lines, s.all(words...)...)
			}
		}
		if len(lines) == 0 && home != nil {
			lines = home.all(words...)
		}
		for _, l := range lines {
			if len(l.words) > len(words) && !sameAmount(l.word(len(words)), value) {
				l.set(len(words), value)
			}
		}
		if len(lines) == 0 && home != nil {
			home.heading.addChild(name + " " + value)
		} else if len(lines) == 0 {
			missing[kind] += "    " + name + " " + value + "\n"
		}
	}
	for _, kind := range []string{"global", "defaults"} {
		if missing[kind] != "" {
			e.head += kind + "\n" + missing[kind]
		}
	}
}

package balancer

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// ingressWay is a port of the balancer, and the workers' port that it leads to.
type ingressWay struct {
	port, target int
	// typed says that the user has chosen target.
	typed bool
}

// followIngress adds the listeners if there are none, and otherwise follows the keys that the user has written.
func (e *haproxyEditor) followIngress(added *configText, addresses []netip.Addr, api []*section) error {
	settings := e.inv.Services.LoadBalancer
	if len(e.listeners(80))+len(e.listeners(443)) == 0 && !e.held[80] && !e.held[443] {
		if settings.Ingress {
			forwardIngress(added, e.node, e.inv, addresses, "\tmode tcp")
		}
		return nil
	}
	if !settings.Ingress && e.mentioned("ingress") {
		e.remarks = append(e.remarks, "ports 80 and 443 stay open although services.loadbalancer.ingress is false")
	}
	http, https := settings.Targets()
	typed := func(key string) bool {
		prefix := map[string]string{"envoy": "envoy_"}[settings.TargetBackend]
		return e.mentioned("target_backend") || e.mentioned("target_ports."+prefix+key)
	}
	for _, way := range []ingressWay{{80, http, typed("http")}, {443, https, typed("https")}} {
		if settings.Ingress && len(e.listeners(way.port)) == 0 {
			// A second listener would share the port with the first, and take part of its traffic.
			why := map[bool]string{true: "haproxy has port %d from another file", false: "it has no listener on port %d"}
			e.remarks = append(e.remarks, fmt.Sprintf(why[e.held[way.port]]+", so keep that ingress yourself", way.port))
		}
		for _, backend := range e.ingressBackends(way.port, api) {
			if err := e.followWay(backend, way); err != nil {
				return err
			}
		}
	}
	return nil
}

// ingressBackends are those behind a port. If some lead to nodes, the others serve other sites.
func (e *haproxyEditor) ingressBackends(port int, api []*section) []*section {
	if len(e.members.Workers) == 0 { // as in a recovery, which is about the API alone
		return nil
	}
	var ours, others []*section
	for _, backend := range e.sections {
		switch servers := backend.servers(); {
		case len(servers) == 0 || !e.behind(port, backend) || slices.Contains(api, backend):
		case slices.ContainsFunc(servers, func(server *line) bool { return e.nodeOf(server) != "" }):
			ours = append(ours, backend)
		default:
			others = append(others, backend)
		}
	}
	if len(ours) > 0 || !e.inv.Services.LoadBalancer.Ingress {
		return ours
	}
	return others
}

// followWay edits a backend that lists the workers. Any other must already be as the user has written.
func (e *haproxyEditor) followWay(backend *section, way ingressWay) error {
	proxy, followed := e.inv.Services.LoadBalancer.ProxyProtocol, e.listsWorkers(backend)
	unfollowed := fmt.Sprintf("%s, behind port %d, does not list exactly the workers", backend.heading.word(1), way.port)
	for _, server := range backend.servers() {
		if way.typed && portOf(server) != way.target {
			if !followed {
				return fmt.Errorf("%s; correct its servers, or give them port %d yourself", unfollowed, way.target)
			}
			movePort(server, way.target)
		}
		if senders := proxySenders(backend, server); e.mentioned("proxy_protocol") && len(senders) > 0 != proxy {
			if !followed {
				return fmt.Errorf("%s; correct its servers, or make their send-proxy agree with proxy_protocol", unfollowed)
			}
			switchProxy(server, senders)
		}
	}
	if !followed {
		e.remarks = append(e.remarks, unfollowed+", so keep its servers yourself")
	}
	return nil
}

// movePort also moves a check of the same port.
func movePort(server *line, port int) {
	old, wanted := strconv.Itoa(portOf(server)), strconv.Itoa(port)
	server.set(2, strings.TrimSuffix(server.word(2), ":"+old)+":"+wanted)
	if i := slices.Index(server.words, "port"); i > 2 && server.word(i+1) == old {
		server.set(i+1, wanted)
	}
}

func sendsProxy(word string) bool { return strings.HasPrefix(word, "send-proxy") }

// proxySenders returns the lines that turn the PROXY protocol on for a server.
func proxySenders(backend *section, server *line) []*line {
	return slices.DeleteFunc(append(backend.all("default-server"), server), func(l *line) bool {
		return !slices.ContainsFunc(l.words, sendsProxy)
	})
}

// switchProxy turns the PROXY protocol off on some lines or, if there are none, on for a server.
func switchProxy(server *line, senders []*line) {
	for _, l := range senders {
		l.set(slices.IndexFunc(l.words, sendsProxy), "")
	}
	if last := len(server.words) - 1; len(senders) == 0 {
		server.set(last, server.raw(last)+" send-proxy")
	}
}

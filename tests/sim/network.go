package sim

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

const routedFolder = "/var/lib/installer/routed"

func networkCommands() map[string]command {
	return map[string]command{
		"resolve": reads(func(c *call) error { return c.printIf(c.resolve(c.args[0]).IsValid(), c.resolve(c.args[0]).String()) }),
		"getent ahosts": reads(func(c *call) error {
			if !c.resolve(c.args[0]).IsValid() {
				return exit(2, "")
			}
			return c.print("%s STREAM %s\n", c.resolve(c.args[0]), c.args[0])
		}),
		"ready":       reads(ready),
		"mtu":         reads(func(c *call) error { return c.print("1500\n") }),
		"routed show": reads(func(c *call) error { return c.print("%s%s", c.routes, c.rules) }),
		"find-plugins": reads(func(c *call) error {
			for _, plugin := range []string{"bridge", "host-local", "loopback", "portmap"} {
				found := map[bool]string{true: " /usr/lib/cni/" + plugin}[c.packages["containernetworking-plugins"]]
				_ = c.printIf(!c.has(c.args[0]+"/"+plugin), plugin+found)
			}
			return nil
		}),
		"link-plugins": changes(func(c *call) error {
			for _, target := range c.args[1:] {
				c.write(c.args[0]+target[strings.LastIndex(target, "/"):], target)
			}
			return nil
		}),
		"routed apply":  changes(func(c *call) error { c.applyRoutes(); return nil }),
		"routed remove": changes(func(c *call) error { c.routes, c.rules = "", ""; return nil }),
		"remove-routed": changes(func(c *call) error { return c.remove(c.args...) }),
	}
}

func (h *host) applyRoutes() {
	var routes, rules strings.Builder
	for line := range strings.Lines(h.read(routedFolder + "/routes")) {
		routes.WriteString("route " + line)
	}
	var table string
	for line := range strings.Lines(h.read(routedFolder + "/rules4")) {
		if name, found := strings.CutPrefix(line, "*"); found {
			table = strings.TrimSpace(name)
		} else if strings.HasPrefix(line, "-A") {
			rules.WriteString("rule " + table + " " + line)
		}
	}
	h.routes, h.rules = routes.String(), rules.String()
}

func (h *host) resolve(name string) netip.Addr {
	for line := range strings.Lines(h.read("/etc/hosts")) {
		if strings.Contains(line, name) && line[0] != '#' && slices.Contains(strings.Fields(line), name) {
			name = strings.Fields(line)[0]
			break
		}
	}
	address, _ := netip.ParseAddr(name) // a name that is not in the file has none
	return address
}

// planeAt returns the control plane that a connection from this host to an API endpoint ends at, if any.
func (h *host) planeAt(endpoint string) *host {
	name, port, _ := net.SplitHostPort(endpoint)
	if port == localPort {
		if h.resolve(name).String() != "127.0.0.1" || !h.proxiesLocally() {
			return nil
		}
		return h.forward()
	}
	target := h.at[h.resolve(name)]
	if target == nil {
		target = h.holder(h.resolve(name))
	}
	switch {
	case target == nil:
		return nil
	case target.serves(apiServerPod):
		return target
	}
	return target.forward()
}

func (h *host) reachesAPI(endpoint string) bool {
	plane := h.planeAt(endpoint)
	return plane != nil && plane.apiReady()
}

func ready(c *call) error {
	return c.printIf(!c.reachesAPI(strings.Split(c.args[0], "/")[2]), "curl: (7) Couldn't connect to server")
}

// dial opens a connection from the host, with the mutex held. Only API servers, etcd and cluster DNS listen.
func (h *host) dial(session context.Context, address string) (net.Conn, error) {
	if h.down {
		return nil, lost()
	}
	h.trips++
	var serve func(net.Conn)
	switch {
	case strings.HasSuffix(address, ":443"): // the API's Service, which nobody talks to
		if h.kubeletServes() && h.anyPlane() != nil {
			serve = func(conn net.Conn) { _ = conn.Close() }
		}
	case strings.HasSuffix(address, ":2379"):
		serve = h.etcdListener(address, "etcd/server")
	case strings.HasSuffix(address, ":2380"):
		serve = h.etcdListener(address, "etcd/peer")
	case !strings.HasSuffix(address, ":53"):
		if plane := h.planeAt(address); plane != nil {
			serve = plane.apiListener(session)
		}
	case h.networkReady() && h.dnsAt(strings.TrimSuffix(address, ":53")):
		serve = serveDNS
	}
	if serve == nil {
		return nil, fmt.Errorf("connect to %s: Connection refused", address)
	}
	near, far := net.Pipe()
	context.AfterFunc(session, func() { _ = far.Close() })
	go serve(delayed(session, far, 0))
	return near, nil
}

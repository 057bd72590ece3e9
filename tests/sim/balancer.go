package sim

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

var (
	serverLine = regexp.MustCompile(`(?m)^\s*server (\S+) (\S+)`)
	vipLine    = regexp.MustCompile(`(?m)^\s*(\S+) dev `)
)

const localPort = "6444"

func (h *host) proxiesLocally() bool {
	return strings.Contains(h.loaded("haproxy"), "bind 127.0.0.1:"+localPort)
}

var balancerBind = regexp.MustCompile(`(?m)^\s*bind\s+\S*:6443\b`)

// haproxy is what a running haproxy has been told since it started.
type haproxy struct {
	disabled []string
	turn     int
}

type backend struct {
	name     string
	plane    *host
	disabled bool
}

func (b backend) up() bool { return !b.disabled && b.plane.apiReady() }

func balancerCommands() map[string]command {
	socket := func(run func(*call) error) func(*call) error {
		return func(c *call) error {
			if !strings.Contains(c.loaded("haproxy"), "stats socket") {
				return exit(7, "curl: (7) Couldn't connect to server")
			}
			return run(c)
		}
	}
	return map[string]command{
		"check": reads(succeed),
		"find": reads(func(c *call) error {
			_ = c.printIf(c.exists(c.args[1]) || c.exists(c.args[2]), "ours")
			name := strings.TrimSuffix(c.args[0], ".service")
			return c.printIf(c.units[name] != nil || c.enabled[name], "running")
		}),
		"ip -o address": reads(func(c *call) error {
			for _, address := range append(c.heldVIPs(), c.address) {
				_ = c.print("2: eth0 inet %s/16\n", address)
			}
			return nil
		}),
		"haproxy show info":    reads(socket(func(c *call) error { return c.print("%s", c.loaded("haproxy")) })), // its description is in there
		"haproxy show servers": reads(socket(showServers)),
		"haproxy set server":   changes(socket(setServer)),
	}
}

func (h *host) loaded(name string) string {
	if u := h.units[name]; u != nil {
		return u.config
	}
	return ""
}

func (h *host) backends() (backends []backend) {
	for _, line := range serverLine.FindAllStringSubmatch(h.loaded("haproxy"), -1) {
		if address := netip.MustParseAddrPort(line[2]); address.Port() == 6443 {
			backends = append(backends, backend{line[1], h.at[address.Addr()], slices.Contains(h.haproxy.disabled, line[1])})
		}
	}
	return backends
}

func showServers(c *call) error {
	c.out.WriteString("1\n# be_name srv_name srv_addr srv_op_state srv_admin_state srv_uweight srv_check_state srv_port\n")
	for _, b := range c.backends() {
		_ = c.print("kubernetes-api %s %s %d %d 1 6 6443\n", b.name, b.plane.address, map[bool]int{true: 2}[b.up()], map[bool]int{true: 1}[b.disabled])
	}
	return nil
}

func setServer(c *call) error {
	_, name, _ := strings.Cut(c.args[0], "/")
	c.haproxy.disabled = slices.DeleteFunc(c.haproxy.disabled, func(other string) bool { return other == name })
	if c.args[len(c.args)-1] != "ready" {
		c.haproxy.disabled = append(c.haproxy.disabled, name)
	}
	return nil
}

// forward returns the control plane that gets the next connection, if any is up.
func (h *host) forward() *host {
	up := slices.DeleteFunc(h.backends(), func(b backend) bool { return !b.up() })
	if len(up) == 0 {
		return nil
	}
	h.haproxy.turn++
	return up[h.haproxy.turn%len(up)].plane
}

// inService is false for a node that has yet to join, is being removed, or that a recovery has left behind.
func (h *host) inService() bool {
	node := h.node()
	return h.kubeletServes() && !h.stale() && node != nil && node.Annotations["installer/removing"] == ""
}

// inBalancers passes over a node's own haproxy while the node is not in service.
func (h *host) inBalancers() bool {
	return slices.ContainsFunc(h.hosts, func(balancer *host) bool {
		if balancer.proxiesLocally() && !balancer.inService() {
			return false
		}
		return slices.ContainsFunc(balancer.backends(), func(b backend) bool { return b.plane == h && !b.disabled })
	})
}

// RunHAProxy has a host run haproxy with a configuration, as another tool would leave it.
func (w *World) RunHAProxy(name, config string) {
	defer w.lock()()
	h := w.named[name]
	_ = h.remove("/etc/haproxy", "/etc/systemd/system/haproxy.service.d", "/var/lib/installer/owned/haproxy")
	h.write("/etc/haproxy/haproxy.cfg", config)
	h.enable("haproxy")
	h.start("haproxy")
}

// holder returns the first host whose keepalived has a VIP.
func (w *World) holder(vip netip.Addr) *host {
	for _, h := range w.hosts {
		if h.units["haproxy"] != nil && strings.Contains(h.loaded("keepalived"), "\t"+vip.String()+" dev ") {
			return h
		}
	}
	return nil
}

func (h *host) heldVIPs() (held []netip.Addr) {
	for _, line := range vipLine.FindAllStringSubmatch(h.loaded("keepalived"), -1) {
		if vip := netip.MustParseAddr(line[1]); h.holder(vip) == h {
			held = append(held, vip)
		}
	}
	return held
}

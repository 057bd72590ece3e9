package sim

import (
	"strings"
	"time"
)

// unit is a service that runs.
type unit struct {
	started time.Time
	ready   bool
	up      chan struct{}     // closes when the kubelet is ready
	version string            // of the kubelet or containerd
	config  string            // as it was loaded
	keys    map[string]string // the kubelet's, likewise
}

func unitCommands() map[string]command {
	named := func(c *call) string { return strings.TrimSuffix(c.args[len(c.args)-1], ".service") }
	activate := func(do func(*host, string)) command {
		return changes(func(c *call) error {
			c.enable(named(c))
			do(c.host, named(c))
			return nil
		})
	}
	return map[string]command{
		"systemctl show": reads(func(c *call) error {
			_ = c.printIf(c.units[named(c)] != nil, "ActiveState=active")
			return c.printIf(c.enabled[named(c)], "UnitFileState=enabled")
		}),
		"systemctl is-active": reads(func(c *call) error {
			if c.units[named(c)] == nil {
				return exit(3, "inactive")
			}
			return nil
		}),
		"systemctl enable": activate(func(*host, string) {}),
		"systemctl start": changes(func(c *call) error {
			if c.units[named(c)] == nil {
				c.start(named(c))
			}
			return nil
		}),
		"systemctl restart":           activate((*host).start),
		"systemctl reload":            activate((*host).reload),
		"systemctl reload-or-restart": activate((*host).reload),
		"systemctl disable":           changes(func(c *call) error { c.disable(named(c)); return nil }),
		"systemctl stop":              changes(func(c *call) error { delete(c.units, named(c)); return nil }),
	}
}

func (h *host) enable(name string) {
	h.enabled[name] = true
	h.write(wantsLink(name), "")
}

func (h *host) disable(name string) {
	delete(h.enabled, name)
	delete(h.files, wantsLink(name))
}

func wantsLink(name string) string {
	return "/etc/systemd/system/multi-user.target.wants/" + name + ".service"
}

// start starts a unit anew.
func (h *host) start(name string) {
	u := &unit{started: time.Now(), up: make(chan struct{})}
	before := h.units[name]
	h.units[name] = u
	switch name {
	case "containerd":
		h.startContainerd(u, before)
	case "kubelet":
		h.startKubelet(u)
	case "haproxy":
		h.haproxy = haproxy{}
		h.reload(name)
	case "keepalived":
		h.reload(name)
	case "installer-routed":
		h.applyRoutes()
	}
}

func (h *host) reload(name string) {
	switch {
	case h.units[name] == nil, name != "haproxy" && name != "keepalived":
		h.start(name)
	case name == "haproxy":
		h.units[name].config = h.read("/etc/haproxy/haproxy.cfg")
	default:
		h.units[name].config = h.read("/etc/keepalived/keepalived.conf")
	}
}

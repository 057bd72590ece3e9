package sim

import (
	"path"
	"slices"
)

func rebootCommands() map[string]command {
	return map[string]command{
		"cat /proc/sys/kernel/random/boot_id": reads(func(c *call) error { return c.print("%d\n", c.bootID) }),

		"record the boot":  changes(recordBoot),
		"systemctl reboot": changes(reboot),
	}
}

// Boot is the present boot of a host.
type Boot struct {
	ID      int
	Reboots int // how often the host has been told to reboot
}

// Boots returns the boot of each host.
func (w *World) Boots() map[string]Boot {
	defer w.lock()()
	boots := map[string]Boot{}
	for _, h := range w.hosts {
		boots[h.name] = Boot{h.bootID, h.reboots}
	}
	return boots
}

// Booting reports whether any host has yet to come back from a reboot.
func (w *World) Booting() bool {
	defer w.lock()()
	return slices.ContainsFunc(w.hosts, func(h *host) bool { return h.down && !h.off })
}

func recordBoot(c *call) error {
	if format := path.Dir(c.args[0]) + "/format"; !c.has(format) {
		c.write(format, c.args[2]+"\n")
	}
	c.write(c.args[0], c.args[1]+"\n")
	return nil
}

// reboot takes the host down at once, with the connection, so the command never answers.
func reboot(c *call) error {
	h := c.host
	h.checkReboot()
	h.stopNode()
	h.reboots++
	h.powerOff()
	h.after(h.times.Boot, func() {
		if h.down { // a power cut may have brought it back already
			h.powerOn()
		}
	})
	h.reach(After, c.label)
	return nil
}

func (h *host) checkReboot() {
	if nodes := h.objects.stored["nodes"]; nodes[h.name] != nil && len(nodes) > 1 && !h.drained() {
		_ = h.fault("%s was rebooted without a drain", h.name)
	}
	standby := func(other *host) bool { return other != h && other.units["keepalived"] != nil }
	if len(h.heldVIPs()) > 0 && slices.ContainsFunc(h.hosts, standby) {
		_ = h.fault("%s was rebooted while it held a VIP", h.name)
	}
}

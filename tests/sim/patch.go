package sim

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"installer/internal/distro"
)

// Kernel is the package whose upgrade needs a reboot. Every host has it.
const Kernel = "linux-image-amd64"

// firstVersion is that of each package but containerd, until it is upgraded.
const firstVersion = "1.0"

// updates are a host's upgraded packages, and what its repositories have for it.
type updates struct{ versions, offered map[string]string }

// OfferUpdates gives the named hosts, or all, newer versions of packages. Each host has curl, tar and Kernel.
// An upgrade of containerd, haproxy or keepalived restarts it.
func (w *World) OfferUpdates(versions map[string]string, names ...string) {
	defer w.lock()()
	for _, h := range w.hosts {
		if len(names) == 0 || slices.Contains(names, h.name) {
			maps.Copy(h.updates.offered, versions)
		}
	}
}

// Installed returns the version of each package of a host.
func (w *World) Installed(name string) map[string]string {
	defer w.lock()()
	return w.named[name].installed()
}

// NeedsReboot reports whether a host has a kernel that it has yet to boot.
func (w *World) NeedsReboot(name string) bool {
	defer w.lock()()
	return w.named[name].newKernel
}

func (h *host) installed() map[string]string {
	versions := map[string]string{}
	for _, name := range append(slices.Collect(maps.Keys(h.packages)), Kernel) {
		versions[name] = cmp.Or(h.updates.versions[name], firstVersion)
	}
	if h.packages["containerd"] {
		versions["containerd"] = h.packagedContainerd
	}
	return versions
}

// installedPackages answers only the question for all. With no versions to copy, a new host gets the newest.
func installedPackages(c *call) error {
	for name, version := range c.installed() {
		_ = c.printIf(slices.Contains(c.args[1:], ""), name+" "+version+" amd64")
	}
	return nil
}

func needsReboot(c *call) error {
	return c.printIf(c.newKernel, "kernel "+c.installed()[Kernel]+" was installed after the last boot")
}

// newer returns the offers for the installed packages that the command does not spare.
func (c *call) newer() map[string]string {
	newer, installed := maps.Clone(c.updates.offered), c.installed()
	maps.DeleteFunc(newer, func(name, version string) bool {
		spares := func(pattern string) bool { return distro.Glob(pattern, name) }
		return installed[name] == "" || installed[name] == version || slices.ContainsFunc(strings.Fields(c.env["SPARED"]), spares)
	})
	return newer
}

func patchable(c *call) error {
	for name, version := range c.newer() {
		_ = c.print("newer %s %s\n", name, version)
	}
	return nil
}

func patch(c *call, specs []string) error {
	if err := c.spend(c.times.Packages); err != nil {
		return err
	}
	for _, spec := range specs {
		name, _, _ := strings.Cut(spec, "=")
		version, due := c.newer()[name]
		if !due {
			continue
		}
		c.updates.versions[name] = version
		c.newKernel = c.newKernel || name == Kernel
		if name == "containerd" {
			c.packagedContainerd = version
		}
		if c.units[name] != nil { // Debian restarts what it upgrades
			c.start(name)
		}
	}
	return nil
}

package sim

import (
	"regexp"
	"slices"
	"strings"
)

const (
	localContainerd = "/usr/local/bin/containerd"
	containerdUnit  = "/etc/systemd/system/containerd.service"
)

var archiveVersion = regexp.MustCompile(`containerd-static-([\d.]+)-`)

func containerdCommands() map[string]command {
	return map[string]command{
		"containerd-version": reads(func(c *call) error { return c.printIf(c.containerdOnPath() != "", "containerd "+c.containerdOnPath()) }),
		"containerd-parts": reads(func(c *call) error {
			_ = c.printIf(c.has(c.args[0]) && !c.has(c.args[1]), "unit")
			return c.printIf(c.containerdOnPath() == "", "ctr\ncontainerd-shim-runc-v2\nrunc")
		}),
		"containerd config dump": reads(func(c *call) error { return c.print("%s", c.read(c.args[1])) }),
		"containerd-state":       reads(containerdState),
		"offers":                 reads(func(c *call) error { return c.print("containerd %s\n", c.offered) }),
		"try containerd":         reads(func(c *call) error { return c.print("containerd v%s\n", c.unpackedContainerd(c.args[0])) }),
		"try a pod": changes(func(c *call) error {
			if running := c.units["containerd"]; running == nil || running.version == c.broken {
				return exit(1, "failed to create shim task")
			}
			return nil
		}),
	}
}

// OfferContainerd sets the version of the package, for hosts that have yet to install it.
func (w *World) OfferContainerd(version string) {
	defer w.lock()()
	w.offered = version
}

// BreakContainerd has one version start no pod.
func (w *World) BreakContainerd(version string) {
	defer w.lock()()
	w.broken = version
}

// Containerds returns the versions that run, each once.
func (w *World) Containerds() string {
	defer w.lock()()
	var versions []string
	for _, h := range w.hosts {
		if running := h.units["containerd"]; running != nil {
			versions = append(versions, running.version)
		}
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(versions))), " ")
}

func (h *host) unpackedContainerd(program string) string {
	if found := archiveVersion.FindStringSubmatch(h.read(program)); found != nil {
		return found[1]
	}
	return ""
}

func (h *host) containerdOnPath() string {
	if h.has(localContainerd) {
		return h.unpackedContainerd(localContainerd)
	}
	return h.packagedContainerd
}

func containerdState(c *call) error {
	saved := c.args[4]
	_ = c.printIf(c.containerdOnPath() != "", "version containerd "+c.containerdOnPath())
	_ = c.printIf(c.units["containerd"] != nil, "active")
	_ = c.printIf(c.has(localContainerd), "local")
	_ = c.printIf(c.has(c.args[3]), "staged")
	_ = c.printIf(c.has(saved+"/files"+localContainerd) || c.has(saved+"/absent"+localContainerd), "saved")
	return c.print("config\n%s", c.read(c.args[2]))
}

// startContainerd runs what the unit names. before is the daemon that it replaces, if any.
func (h *host) startContainerd(u, before *unit) {
	if u.version = h.packagedContainerd; h.has(containerdUnit) {
		u.version = h.unpackedContainerd(localContainerd)
	}
	if u.version == "" {
		delete(h.units, "containerd")
	}
	if before == nil || before.version == u.version || h.node() == nil {
		return
	}
	if !h.drained() {
		_ = h.fault("%s got another containerd without a drain", h.name)
	}
	if h.containers[etcdPod] != nil {
		_ = h.fault("%s got another containerd while its static Pods ran", h.name)
	}
}

package sim

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

func systemCommands() map[string]command {
	return map[string]command{
		"facts":              reads(facts),
		"swap-state":         reads(succeed),
		"journalctl":         reads(succeed),
		"missing-modules":    reads(func(c *call) error { return printMissing(c, c.modules, c.args) }),
		"missing-packages":   reads(func(c *call) error { return printMissing(c, c.packages, c.args[1:]) }),
		"installed-packages": reads(installedPackages),
		"needs-reboot":       reads(needsReboot),
		"read-sysctls":       reads(readSysctls),

		"modprobe": changes(func(c *call) error { return include(c.modules, c.operands()) }),
		"sysctl":   changes(writeSysctls),
		"apt":      changes(apt),
	}
}

func facts(c *call) error {
	_ = c.print("time %.3f\nboot-id %d\naddress eth0 %s/16\n", float64(time.Now().UnixMilli())/1000, c.bootID, c.address)
	c.out.WriteString("os debian\nos-version 12\nmachine x86_64\nkernel 6.1.0\ncpus 4\nmemory-kb 8000000\nfree-kb 50000000\nsystemd\n")
	c.out.WriteString("program apt-get\nprogram curl\nprogram ip\nprogram ss\n")
	c.printTrial()
	for _, vip := range c.heldVIPs() {
		_ = c.print("address eth0 %s/32\n", vip)
	}
	for _, name := range c.under(c.args[0] + "/staged") {
		_ = c.printIf(path.Base(name) == "kubelet", "staged "+path.Base(path.Dir(name)))
	}
	_ = c.printIf(c.exists(c.args[0]+"/previous/turn-upgrade"), "mid-upgrade yes")
	for _, record := range []string{"format", "cluster", "inherited", "joining", "reboot", "fenced", "rotation.json", "recovery.json"} {
		_ = c.printIf(c.has(c.args[0]+"/"+record), record+" "+strings.TrimSpace(c.read(c.args[0]+"/"+record)))
	}
	for line, holds := range map[string]bool{
		"program containerd": c.containerdOnPath() != "", "program crictl": c.has("/usr/bin/crictl"),
		"kubelet-conf": c.has(kubeletConf), "admin-conf": c.has(adminConf), "etcd-data " + etcdFolder: c.has(etcdData),
		"etcd-pod-folder " + etcdFolder: c.has(manifestPath(etcdPod)), "etcd-peer-key": c.has(pkiFolder + "/etcd/peer.key"),
		"ca " + strings.Join(strings.Fields(c.read(caCertificate)), ""): c.has(caCertificate),

		`listener 0.0.0.0:6443 users:(("haproxy",`:   balancerBind.MatchString(c.loaded("haproxy")),
		`listener 127.0.0.1:6444 users:(("haproxy",`: c.proxiesLocally(),
		`listener *:6443 users:(("kube-apiserver",`:  c.serves(apiServerPod),
		`listener *:10250 users:(("kubelet",`:        c.kubeletServes(),
	} {
		_ = c.printIf(holds, line)
	}
	for line := range strings.Lines(c.read(pkiFolder + "/installer-retired")) {
		_ = c.print("retired %s", line)
	}
	return nil
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func printMissing(c *call, present map[string]bool, names []string) error {
	for _, name := range names {
		_ = c.printIf(!present[name], name)
	}
	return nil
}

func include(set map[string]bool, names []string) error {
	for _, name := range names {
		set[name] = true
	}
	return nil
}

func readSysctls(c *call) error {
	for _, path := range c.args {
		_ = c.print("%s\x00%s\n", path, cmp.Or(c.sysctls[path], "0"))
	}
	return nil
}

func writeSysctls(c *call) error {
	for setting := range slices.Chunk(c.args, 3) {
		c.sysctls[setting[1]] = setting[2]
	}
	return nil
}

// loadKernelSettings is what systemd does at boot.
func (h *host) loadKernelSettings() {
	for _, name := range h.under("/etc/modules-load.d") {
		_ = include(h.modules, strings.Split(h.read(name), "\n"))
	}
	for _, name := range h.under("/etc/sysctl.d") {
		for line := range strings.SplitSeq(h.read(name), "\n") {
			if key, value, found := strings.Cut(line, " = "); found {
				h.sysctls["/proc/sys/"+strings.ReplaceAll(key, ".", "/")] = value
			}
		}
	}
}

func apt(c *call) error {
	verb, names := c.args[0], c.args[1:]
	if verb != "install" {
		if err := c.spend(c.times.Refresh); err != nil {
			return err
		}
	}
	switch verb {
	case "offered":
		return c.printIf(slices.Contains(names, "containerd"), "containerd "+c.offered)
	case "patchable":
		return patchable(c)
	case "upgradable":
		for name, version := range c.newer() {
			_ = c.print("%s %s\n", name, version)
		}
		return nil
	case "patch", "upgrade":
		return patch(c, names)
	}
	if err := c.spend(c.times.Packages); err != nil {
		return err
	}
	for _, name := range names {
		if name == "containerd" {
			c.packagedContainerd = c.offered
		}
		if !c.packages[name] && (name == "containerd" || name == "haproxy") { // Debian starts what it installs
			if c.enable(name); c.env["SYSTEMD_OFFLINE"] == "" {
				c.start(name)
			}
		}
	}
	return include(c.packages, names)
}

package sim

import (
	"slices"
	"strings"

	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
)

const resettingRecord = layout.State + "/resetting"

func resetCommands() map[string]command {
	return map[string]command{
		"access": reads(listAccess),

		"wipe":          changes(wipe),
		"reset node":    changes(resetNode),
		"retire":        changes(retire),
		"forget access": changes(forgetAccess),

		"release " + layout.State: changes(releaseHost),
	}
}

// stopNode is how wipe.sh and set_aside.sh begin.
func (h *host) stopNode() {
	delete(h.units, "kubelet")
	for component := range h.containers {
		h.stopContainer(component)
	}
}

func (h *host) removeManifests(components ...string) {
	for _, component := range components {
		delete(h.files, manifestPath(component))
	}
}

// empty removes what is in a folder, but for some files and folders.
func (h *host) empty(folder string, kept ...string) {
	for _, name := range h.under(folder) {
		if !slices.ContainsFunc(kept, func(other string) bool { return strings.HasPrefix(name+"/", other+"/") }) {
			delete(h.files, name)
		}
	}
}

// wipe follows wipe.sh.
func wipe(c *call) error {
	data, kept := c.args[0], strings.Fields(c.read(layout.State+"/owned/files"))
	c.stopNode()
	c.removeManifests(staticPods()[1:]...)
	if err := c.spend(0); err != nil {
		return err
	}
	if data == "" {
		kept = append(kept, pkiFolder+"/etcd")
	} else {
		c.empty(data, kept...)
		c.removeManifests(etcdPod)
	}
	c.empty(pkiFolder, kept...)
	c.removeKubeconfigs()
	if c.has(resettingRecord) {
		c.forgetLostCluster()
	}
	return c.remove(kubeletCertificate, kubeletConfig, kubeletFlags, kubernetesFolder+"/installer-kubeadm.yaml", kubeadmconfig.DiscoveryPath)
}

// resetNode follows reset_node.sh.
func resetNode(c *call) error {
	c.disable("kubelet")
	return c.remove(c.args[0])
}

// retire follows retire.sh.
func retire(c *call) error {
	name, config, header, record := strings.TrimSuffix(c.args[0], ".service"), c.args[1], c.args[2], c.args[3]
	c.disable(name)
	delete(c.units, name)
	if err := c.spend(0); err != nil {
		return err
	}
	if strings.HasPrefix(c.read(config), header+"\n") {
		delete(c.files, config)
	}
	return c.remove(append(strings.Fields(c.read(record)), c.args[3:]...)...)
}

// listAccess prints containerd's files that may hold a password.
func listAccess(c *call) error {
	header, record, nodeList, registries, config := c.args[0], c.args[1], c.args[2], c.args[3], c.args[4]
	c.out.WriteString(c.read(record))
	_ = c.printIf(c.has(nodeList), nodeList)
	for _, name := range append(strings.Fields(c.read(registries)), config) {
		ours := slices.Contains(strings.Split(c.read(name), "\n"), header)
		_ = c.printIf(name != nodeList && c.files[name].mode == "600" && ours, name)
	}
	return nil
}

func forgetAccess(c *call) error {
	record, name := c.args[0], strings.TrimSuffix(c.args[1], ".service")
	_ = c.remove(c.args[2:]...)
	if c.units[name] != nil {
		c.start(name)
	}
	return c.remove(record)
}

// releaseHost keeps the records of what stays on the host, and removes the cluster's claim last.
func releaseHost(c *call) error {
	var kept []string
	for _, name := range []string{"downloads", "sysctl-originals", "owned", "format", "plugin-originals", "cluster", "resetting"} {
		kept = append(kept, layout.State+"/"+name)
	}
	c.empty(layout.State, kept...)
	if err := c.spend(0); err != nil {
		return err
	}
	return c.remove(resettingRecord, layout.State+"/cluster")
}

package sim

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
)

const (
	kubeletConf    = "/etc/kubernetes/kubelet.conf"
	kubeletConfig  = "/var/lib/kubelet/config.yaml"
	instanceConfig = "/var/lib/kubelet/instance-config.yaml"
	kubeletFlags   = "/var/lib/kubelet/kubeadm-flags.env"
)

func kubeletCommands() map[string]command {
	return map[string]command{
		"kubelet state": reads(func(c *call) error {
			if c.out.WriteString("0\n"); !c.kubeletServes() {
				return nil
			}
			return c.print("%d\nLISTEN *:10250\n", int(time.Since(c.units["kubelet"].started).Seconds()))
		}),
		"kubelet start time": reads(func(c *call) error {
			if c.units["kubelet"] == nil {
				return exit(1, "date: invalid date")
			}
			return c.print("%d\n", c.units["kubelet"].started.Unix())
		}),
		"inspect kubelet": reads(func(c *call) error {
			return c.print("/usr/bin/kubelet \x00%s\x00%s\x00%s", c.read(c.args[0]), c.read(c.args[1]), c.read(c.args[2]))
		}),
		"kubelet patches": reads(func(c *call) error { return c.print("%s\x00", c.read(c.args[0]+"/"+c.args[1])) }),
		"drop flag":       changes(succeed), // the simulated kubeadm never writes it
		"pause kubelet":   changes(pauseKubelet),
		"prolong pause":   changes(prolongPause),
		"resume kubelet":  changes(func(c *call) error { c.resumeKubelet(); return nil }),
	}
}

// pauseKubelet sets a timer, which a resume, a later pause or a power cut cancels.
func pauseKubelet(c *call) error {
	delete(c.units, "kubelet")
	c.stopContainers(c.args)
	return setKubeletTimer(c)
}

func prolongPause(c *call) error {
	if c.kubeletTimer == 0 {
		return nil
	}
	return setKubeletTimer(c)
}

func setKubeletTimer(c *call) error {
	timer := c.next()
	c.kubeletTimer = timer
	c.after(20*time.Second, func() {
		if c.kubeletTimer == timer {
			c.resumeKubelet()
		}
	})
	return nil
}

func (h *host) resumeKubelet() {
	if h.kubeletTimer = 0; h.units["kubelet"] == nil {
		h.start("kubelet")
	}
}

// startKubelet leaves one that has no configuration to keep exiting.
func (h *host) startKubelet(u *unit) {
	u.version, u.config = h.versionOf("/usr/bin/kubelet"), h.read(kubeletConfig)
	u.keys = h.loadKeys("kubelet")
	if u.config == "" || u.version == "" {
		return
	}
	h.after(h.times.Kubelet, func() {
		u.ready = true
		close(u.up)
		h.renewTokens()
		h.checkTrust()
		h.reconcile()
	})
}

func (h *host) kubeletServes() bool { return h.units["kubelet"] != nil && h.units["kubelet"].ready }

// reconcile is the kubelet at work: it runs the static Pods, and reports to the cluster if that can be reached.
func (h *host) reconcile() {
	if !h.kubeletServes() {
		return
	}
	h.runStaticPods()
	h.catchUp()
	if h.has(kubeletConf) && h.anyPlane() != nil {
		h.reportNode()
	}
}

// checkNewKubelet is called as a node reports another version.
func (h *host) checkNewKubelet(next string) {
	if !h.drained() {
		_ = h.fault("%s got a new kubelet without a drain", h.name)
	}
	local := strings.Contains(h.read(kubeletConf), "https://"+h.address.String()+":6443")
	for _, plane := range h.hosts {
		c := plane.containers[apiServerPod]
		if c == nil || local && plane != h {
			continue
		}
		if version.MustParse(versionNumber.FindString(c.manifest)).LessThan(version.MustParse(next)) {
			_ = h.fault("the kubelet of %s is newer than the API server of %s", h.name, plane.name)
		}
	}
}

func (h *host) networkReady() bool {
	return strings.Contains(h.read("/etc/cni/net.d/10-routed.conflist"), "subnet")
}

// Sync has a host's kubelet notice an edit by hand.
func (w *World) Sync(name string) {
	defer w.lock()()
	w.named[name].reconcile()
}

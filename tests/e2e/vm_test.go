//go:build e2e

package e2e

import (
	"strings"
	"testing"
)

// TestVirtualMachine has a worker with a kernel of its own. It gets none of the settings of the lab's other hosts.
func TestVirtualMachine(t *testing.T) {
	skipIfShort(t)
	const from = "1.36.8"
	s := newScenario(t, from, "cp1", "vm1")
	s.step("install", func(s *scenario) {
		s.wantText("the machine", s.on("vm1", "cat /proc/swaps /sys/fs/cgroup/cgroup.controllers; readlink /etc/resolv.conf"), "/swap", "memory", "stub-resolv")
		s.wantNoText("the modules", s.on("vm1", "lsmod"), "br_netfilter")
		s.set("services.kubeadm_kube-proxy.mode", "ipvs")
		// The mode holds for the whole cluster. Where the machine's kernel has no IPVS, the lab's kube-proxy uses iptables.
		s.on("cp1", `mkdir -p /lib/modules/$(uname -r) && printf '/%s.ko\n' ip_vs{,_rr,_wrr,_sh} >/lib/modules/$(uname -r)/modules.builtin`)
		s.install()
		s.makeKeepsakes()
	})
	s.step("real_kernel", func(s *scenario) { s.wantRealKernel(from) })
	s.step("reboot", func(s *scenario) {
		boot := s.on("vm1", readBootID)
		s.installer("reboot", "--yes", "vm1")
		if s.on("vm1", readBootID) == boot {
			s.Error("vm1 was not rebooted")
		}
		s.wantRealKernel(from)
	})
	s.step("upgrade", func(s *scenario) {
		s.installer("upgrade", "--to", "v"+defaultVersion, "--yes")
		s.wantRealKernel(defaultVersion)
	})
}

// wantRealKernel requires a working cluster with no drift, and on vm1 what only a kernel of its own can show.
func (s *scenario) wantRealKernel(version string) {
	s.Helper()
	s.wantHealthy(version) // the client runs on vm1
	s.wantKeepsakes()
	s.wantNoText("the swap in use", s.on("vm1", "cat /proc/swaps"), "/swap")
	s.wantText("IPVS's table", s.on("vm1", "cat /proc/net/ip_vs"), "AC1E000A:0035") // cluster DNS
	s.wantSame("the connection table's size", s.on("vm1", "sysctl -n net.netfilter.nf_conntrack_max"), "1000000\n")
	s.wantText("the pod's AppArmor profile", s.kubectl("exec", "deployment/keepsake", "--", "cat", "/proc/1/attr/current"), "(enforce)")
	kubelet := s.kubectl("get", "--raw", "/api/v1/nodes/vm1/proxy/configz")
	s.wantText("the kubelet's settings", kubelet, `"resolvConf":"/run/systemd/resolve/resolv.conf"`, `"failCgroupV1":true`)
	s.wantNoText("the kubelet's settings", kubelet, "KubeletInUserNamespace")
	s.wantNoText("containerd's settings", s.on("vm1", "containerd config dump"), "restrict_oom_score_adj = true")
	s.installer("plan", "--exit-code")
}

func TestArm64(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, defaultVersion, "cp1", "arm1")
	s.step("install", (*scenario).install)
	s.step("pod", func(s *scenario) {
		s.wantHealthy(defaultVersion)
		s.makeKeepsakes()
		s.wantSame("the pod's machine", strings.TrimSpace(s.kubectl("exec", "deployment/keepsake", "--", "uname", "-m")), "aarch64")
	})
}

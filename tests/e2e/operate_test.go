//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// TestOperations is the life of one cluster after its install.
func TestOperations(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "lb", "cp1", "cp2", "w1")
	s.step("install", func(s *scenario) {
		s.install()
		s.makeKeepsakes()
	})
	s.step("drift", repairDrift)
	s.step("add_worker", addWorker)
	s.step("remove_worker", func(s *scenario) {
		s.installer("remove-node", "--yes", "w2")
		s.dropNode("w2")
		s.must(s.nodesReady(s.version()))
		s.wantNoText("the process list of w2", s.on("w2", "ps -eo comm="), "kube")
	})
	s.step("grow", func(s *scenario) { grow(s, "cp3", "2h", "api.example.com") })
	s.step("bad_flag", rollBackBadFlag)
	s.step("remove_dead_control_plane", func(s *scenario) {
		s.lab("stop", "cp1")
		s.installer("remove-node", "--yes", "cp1")
		s.dropNode("cp1")
		s.wantBackends("lb")
		s.wantHealthy(s.version())
	})
	s.step("replace_control_plane", func(s *scenario) {
		s.installer("remove-node", "--yes", "w2")
		s.dropNode("w2")
		s.lab("wipe", "cp1")
		grow(s, "cp1", "3h", "other.example.com")
	})
	s.step("expire_certificates", expireCertificates)
	s.step("renew_certificates", func(s *scenario) {
		s.installer("certs", "renew", "--yes")
		s.wantValidCertificates()
		s.wantOperational()
	})
	s.step("rolling_reboot", func(s *scenario) {
		boots := map[string]string{}
		for _, host := range s.hosts(controlPlane, worker) {
			boots[host] = s.on(host, readBootID)
		}
		s.installer("reboot", "--yes")
		for host, boot := range boots {
			if s.on(host, readBootID) == boot {
				s.Errorf("%s was not rebooted", host)
			}
		}
		s.wantOperational()
	})
	s.step("power_cut", func(s *scenario) {
		s.lab(append([]string{"stop"}, s.hosts()...)...)
		started := time.Now()
		s.lab(append([]string{"up"}, s.hosts()...)...)
		s.wantOperational()
		s.figure("shown healthy %.0f s after the power came back", time.Since(started).Seconds())
	})
}

// wantOperational requires a healthy cluster with its data, and that the installer finds it so.
func (s *scenario) wantOperational() {
	s.Helper()
	s.wantHealthy(s.version())
	s.wantBackends("lb")
	s.wantKeepsakes()
	s.installer("check")
}

func repairDrift(s *scenario) {
	const sysctl = "net.bridge.bridge-nf-call-iptables"
	const manifest = "/etc/kubernetes/manifests/kube-scheduler.yaml"
	s.installer("plan", "--exit-code")
	s.on("w1", "sysctl -w "+sysctl+"=0")
	// The kubelet would take a temporary file in its folder for another pod.
	s.on("cp2", `sed 's/^\( *\)- kube-scheduler$/&\n\1- --v=3/' `+manifest+` >/root/edited && cat /root/edited >`+manifest)
	s.wantText(manifest, s.on("cp2", "cat "+manifest), "--v=3")

	s.wantText("the plan", s.startInstaller("plan", "--exit-code").wait(3).stdout.String(), "w1", sysctl, "cp2", "kube-scheduler")
	s.wantSame(sysctl+" after plan", s.on("w1", "sysctl -n "+sysctl), "0\n")
	s.installer("apply", "--yes")
	s.wantSame(sysctl, s.on("w1", "sysctl -n "+sysctl), "1\n")
	s.wantNoText(manifest, s.on("cp2", "cat "+manifest), "--v=3")
	s.installer("plan", "--exit-code")
}

func addWorker(s *scenario) {
	// haproxy reloads to learn of the worker; that replaces its workers and drops no connection.
	daemons := func() []string { return slices.DeleteFunc(s.processes("lb", "cp1", "cp2", "w1"), isHAProxyWorker) }
	s.lab("up", "w2")
	s.addNode("w2", worker)
	before := daemons()
	s.installer("apply", "--yes")
	s.wantUnchanged(before, daemons())
	s.must(s.nodesReady(s.version()))
	s.wantPodNetwork("w2", "w1")
}

// grow adds a control plane, a worker, an API server flag and a SAN in one apply.
func grow(s *scenario, plane, eventTTL, name string) {
	s.lab("up", plane, "w2")
	s.addNode(plane, controlPlane)
	s.addNode("w2", worker)
	s.set("services.kubeadm.apiServer.extraArgs.event-ttl", eventTTL)
	s.set("services.kubeadm.apiServer.certSANs", "["+name+"]")
	s.wantServer(s.address("lb"))
	client := s.startClient()
	s.installer("apply", "--yes")
	client.wantNoOutage()
	for _, n := range s.nodes(controlPlane) {
		s.wantText("the API server of "+n.name, s.on(n.name, "pgrep -ax kube-apiserver"), "--event-ttl="+eventTTL)
		s.kubectl("get", "--raw=/readyz", "--server=https://"+n.address+":6443", "--tls-server-name="+name)
	}
	s.wantOperational()
	s.installer("plan", "--exit-code")
}

func rollBackBadFlag(s *scenario) {
	const flag = "livez-grace-period" // which takes no number without a unit
	planes := s.hosts(controlPlane)
	apiServer := func(host string) string {
		return s.on(host, "stat -c %y "+apiServerManifest+" && pgrep -x kube-apiserver")
	}
	before := map[string]string{}
	for _, host := range planes {
		before[host] = apiServer(host)
	}
	dropFlag := func() {
		s.editInventory(func(lines []string) []string {
			return slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, flag) })
		})
	}
	defer dropFlag()
	s.set("services.kubeadm.apiServer.extraArgs."+flag, `"1"`)

	failure := s.startInstaller("apply", "--yes").wait(1).stderr.String()
	tried := slices.DeleteFunc(slices.Clone(planes), func(host string) bool { return apiServer(host) == before[host] })
	if len(tried) != 1 {
		s.Fatalf("the API server's manifest or process has changed on %v, want one control plane", tried)
	}
	s.wantText("the error", failure, tried[0], "kube-apiserver", "Fix the cause")
	s.wantNoText("the manifest of "+tried[0], s.on(tried[0], "cat "+apiServerManifest), flag)
	s.wantNoText("kubeadm-config", s.kubeadmConfig(), flag)
	dropFlag()
	s.wantOperational()
	s.installer("plan", "--exit-code")
}

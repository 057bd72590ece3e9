//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// gateMark is written by the gates below, so that a run can be killed while it is at one.
const gateMark = "/run/at-the-gate"

// TestProduction changes a cluster of two pools with care: by canaries, in parts, and from reviewed plans.
func TestProduction(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.30.3", "lb", "cp1", "cp2", "cp3", "w1", "w2")
	s.step("install", func(s *scenario) {
		s.setPools(3)
		s.setOnNode("w1", "pool: web")
		s.setOnNode("w2", "pool: gpu")
		s.set("services.metrics", "true")
		s.set("services.kubeadm.apiServer.extraArgs", "{oidc-issuer-url: 'https://login.example.com', oidc-client-id: kubernetes}")
		s.install()
		s.wantPools(3, "w2")
		s.create(s.manifest("fussy"))
		// With a worker off and another drained, the Service's pods need the control planes.
		s.create(s.manifest("web", "      affinity:", "      tolerations: [{key: node-role.kubernetes.io/control-plane}]\n      affinity:", `"15"`, `"3"`))
		s.waitForDeployment("web")
	})
	s.attempt("access", checkAccess)
	s.attempt("metrics", checkMetrics)
	s.attempt("saved_plans", checkSavedPlans)
	s.attempt("change_pools", func(s *scenario) {
		s.setPools(5)
		s.set("rollout", "{soak: 5s, gates: [{command: pgrep -x containerd}, {http: 'http://"+s.address("cp1")+":30080/'}]}")
		defer s.unset("rollout")
		planes := s.processes("cp1", "cp2", "cp3")
		s.wantText("the plan", s.installer("apply", "--yes").output(), "canary", "soak")
		s.wantUnchanged(planes, s.processes("cp1", "cp2", "cp3"))
		s.wantPools(5, "w2")
	})
	s.attempt("failed_gate", func(s *scenario) {
		s.set("services.kubeadm_kubelet.eventBurst", "77")
		defer s.unset("services.kubeadm_kubelet.eventBurst")
		s.wantPutBack("! grep -q 77$ "+kubeletConfig, "apply", "--yes")
	})
	s.attempt("failed_pod", func(s *scenario) {
		s.set("services.kubeadm_kubelet.eventBurst", "666")
		s.set("rollout", "{drain_timeout: 15s}")
		defer s.unset("services.kubeadm_kubelet.eventBurst")
		defer s.unset("rollout")
		s.wantOnlyW2Touched(func() {
			s.wantText("the error", s.startInstaller("apply", "--yes").wait(1).output(), "pod default/fussy-", "w2 was put back as it was")
		})
	})
	s.attempt("maintenance", maintenanceSteps)
	s.step("control_planes", func(s *scenario) {
		s.installer("upgrade", "--to", "v1.31.4", "--stop-after", "control-plane", "--yes")
		s.wantKubelets("1.31.4 1.31.4 1.31.4 1.30.3 1.30.3")
		s.wantText("the status", s.installer("status").stdout.String(), "v1.30.3")
		plan := s.startInstaller("plan", "--exit-code").wait(3).stdout.String()
		s.wantText("the plan", plan, "runs kubelet v1.30.3")
		s.wantNoText("the plan", plan, "restart")
	})
	s.step("add_worker", func(s *scenario) {
		s.lab("up", "w3")
		s.addNode("w3", worker)
		s.setOnNode("w3", "pool: gpu")
		lagging := s.processes("w1", "w2")
		s.installer("apply", "--nodes", "w3", "--yes")
		s.wantUnchanged(lagging, s.processes("w1", "w2"))
		s.wantPools(5, "w2", "w3")
		s.wantSame("the hook's mark", s.on("w3", "cat /etc/gpu-hook"), "join\n")
	})
	s.attempt("failed_canary", func(s *scenario) {
		s.wantPutBack("! kubelet --version | grep -q v1.31", "upgrade", "--nodes", "worker", "--yes")
		s.wantKubelets("1.31.4 1.31.4 1.31.4 1.30.3 1.30.3 1.31.4")
	})
	s.step("dead_worker", func(s *scenario) {
		s.kubectl("drain", "w2", "--ignore-daemonsets", "--delete-emptydir-data") // or the budget would wait minutes for its pod
		s.kubectl("uncordon", "w2")
		s.lab("stop", "w2")
		s.wantText("the error", s.startInstaller("upgrade", "--yes").wait(1).output(), "w2", "passed over")
		s.wantKubelets("1.31.4 1.31.4 1.31.4 1.31.4 1.30.3 1.31.4")
	})
	s.step("catch_up", func(s *scenario) {
		s.lab("up", "w2")
		s.kubectl("wait", "--for=condition=Ready", "--timeout=3m", "node/w2")
		s.installer("upgrade", "--yes")
		s.wantHealthy("1.31.4")
		s.wantPools(5, "w2", "w3")
		s.installer("plan", "--exit-code")
		s.wantText("the check", s.installer("check").output(), "limited to w3")
		s.wantText("a whole apply", s.installer("apply", "--yes").output(), "Nothing to change")
		s.wantText("the history", s.installer("history").stdout.String(), "upgrade", "maintenance start")
	})
	s.attempt("metrics_again", checkMetrics)
}

// setPools gives the pool web a number in its kubelet's and containerd's settings, and the pool gpu ten more.
func (s *scenario) setPools(n int) {
	const services = `kubeadm_kubelet: {registryPullQPS: %d}, cri: {containerdConfig: {` + criTable + `: {max_concurrent_downloads: %[1]d}}}`
	s.set("pools.web", fmt.Sprintf("{services: {"+services+"}}", n))
	s.set("pools.gpu", "{labels: {accelerator: nvidia}, annotations: {example.com/owner: ml}, taints: ['gpu=yes:PreferNoSchedule'], "+
		"rollout: {max_unavailable: 1}, hooks: {post_kubeadm: ['echo $INSTALLER_EVENT >/etc/gpu-hook']}, "+
		fmt.Sprintf("services: {"+services+", sysctl: {net.ipv4.tcp_fin_timeout: 33}, packages: {install: [socat]}}}", n+10))
}

// wantPools asks the running programs.
func (s *scenario) wantPools(n int, gpu ...string) {
	s.Helper()
	for _, host := range append([]string{"w1"}, gpu...) {
		want, extras := n, "60 absent"
		if host != "w1" {
			want, extras = n+10, "33 present"
			s.wantText("the Node "+host, s.kubectl("get", "node/"+host, "-o", "jsonpath={.metadata.labels} {.metadata.annotations} {.spec.taints}"),
				`"accelerator":"nvidia"`, `"example.com/owner":"ml"`, `"key":"gpu"`)
		}
		s.wantText("the kubelet of "+host, s.kubectl("get", "--raw", "/api/v1/nodes/"+host+"/proxy/configz"), fmt.Sprintf(`"registryPullQPS":%d,`, want))
		s.wantText("containerd on "+host, s.on(host, "crictl info | grep -i maxConcurrentDownloads"), fmt.Sprintf(": %d,", want))
		s.wantSame("the sysctl and package of "+host,
			s.on(host, "echo $(sysctl -n net.ipv4.tcp_fin_timeout) $(command -v socat >/dev/null && echo present || echo absent)"), extras+"\n")
	}
	s.wantNoText("the kubelet of cp1", s.on("cp1", "cat "+kubeletConfig), "registryPullQPS")
}

// wantKubelets takes the Nodes' versions, in the order of their names.
func (s *scenario) wantKubelets(want string) {
	s.Helper()
	got := s.kubectl("get", "nodes", "-o", "jsonpath={.items[*].status.nodeInfo.kubeletVersion}")
	s.wantSame("the kubelets' versions", strings.ReplaceAll(got, "v", ""), want)
}

// wantOnlyW2Touched requires that w2 ends with the files that it had and in service, and that no other host restarts anything.
func (s *scenario) wantOnlyW2Touched(body func()) {
	s.Helper()
	others := slices.DeleteFunc(s.hosts(), func(host string) bool { return host == "w2" })
	daemons := func() []string { // a drain may bring CoreDNS over
		return slices.DeleteFunc(s.processes(others...), func(process string) bool { return strings.Contains(process, "coredns") })
	}
	const look = `sha256sum /usr/bin/kube{let,adm,ctl} /proc/$(pidof kubelet)/exe /var/lib/kubelet/*.{yaml,env} /etc/containerd/config.toml | cut -c -64
		tr '\0' ' ' </proc/$(pidof kubelet)/cmdline; ls /var/lib/installer/previous`
	before, files := daemons(), s.on("w2", look)
	body()
	s.wantUnchanged(before, daemons())
	s.wantSame("what w2 runs", s.on("w2", look), files)
	s.wantSame("the cordon of w2", s.kubectl("get", "node/w2", "-o", "jsonpath={.spec.unschedulable}"), "")
}

// wantPutBack runs a command whose first canary, w2, fails a gate: once to its end, and once killed at the gate and run again.
func (s *scenario) wantPutBack(gate string, args ...string) {
	s.Helper()
	s.set("rollout", fmt.Sprintf("{gates: [{command: 'touch %s; %s', groups: [worker], timeout: 6s}]}", gateMark, gate))
	defer s.unset("rollout")
	fails := func() {
		s.wantText("the error", s.startInstaller(args...).wait(1).output(), "rollout.gates[0]", "w2 was put back as it was")
	}
	s.wantOnlyW2Touched(fails)
	s.wantOnlyW2Touched(func() {
		s.on("w2", "rm "+gateMark)
		killed := s.startInstaller(args...)
		killed.watch("w2", "until [[ -e "+gateMark+" ]]; do sleep 0.2; done")
		killed.kill()
		fails()
	})
}

// maintenanceSteps hold etcd's leader and a worker out of service, through an apply.
func maintenanceSteps(s *scenario) {
	planes := s.hosts(controlPlane)
	leader := planes[slices.IndexFunc(planes, s.leadsEtcd)]
	s.installer("maintenance", "start", leader, "w1", "--yes")
	s.wantSame("whether it leads etcd", fmt.Sprint(s.leadsEtcd(leader)), "false")
	s.wantSame("the Service's pods on w1", s.kubectl("get", "pods", "-l", "app=web", "--field-selector", "spec.nodeName=w1", "-o", "name"), "")
	s.wantText("the status", s.installer("status").stdout.String(), "maintenance")
	s.installer("check")

	const key = "net.ipv4.tcp_keepalive_intvl"
	s.setAt([]string{"services", "sysctl", key}, "41")
	s.wantText("the run", s.installer("apply", "--yes").output(), "w1 is left alone")
	s.wantSame(key+" on w1 and w2", s.on("w1", "sysctl -n "+key)+s.on("w2", "sysctl -n "+key), "75\n41\n")
	s.wantSame("the cordons", s.kubectl("get", "node/"+leader, "node/w1", "-o", "jsonpath={.items[*].spec.unschedulable}"), "true true")
	s.wantSame("the backends that are out", s.on("lb", "ls /var/lib/installer/taken-out"), leader+"\n")

	s.installer("maintenance", "end", leader, "w1", "--yes")
	s.wantBackends("lb")
	s.must(s.nodesReady("1.30.3"))
	s.installer("apply", "--yes")
	s.wantSame(key+" on w1", s.on("w1", "sysctl -n "+key), "41\n")
}

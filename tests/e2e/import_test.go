//go:build e2e

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	flagByHand = "--max-requests-inflight=555"
	firstOrder = "one order, placed before the import"
)

// TestImportByHand takes over a cluster that plain kubeadm made, with no inventory but the one that import prints.
func TestImportByHand(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, oldRelease, "lb", "cp1", "cp2", "cp3", "w1")
	s.step("by_hand", func(s *scenario) {
		s.byHand("install", oldRelease)
		s.borrowKubeconfig()
	})
	takeoverSteps(s, func(s *scenario) []string {
		return []string{"admin@" + s.address("cp1"), "--keyfile", filepath.Join(s.labDir(), "id_ed25519")}
	})
	newWorkerSteps(s)
	s.step("namespace_labels", checkNamespaceLabels)
	s.step("chosen_renewal", checkChosenRenewal)
}

// TestImportKubespray does the same with a cluster in Kubespray's layout, which it must keep.
func TestImportKubespray(t *testing.T) {
	skipIfShort(t)
	const ansible, archive = "inventory.ini", "backup.tar.gz"
	s := newScenario(t, oldRelease, "cp1", "cp2", "cp3", "w1")
	etcdStarts := func(s *scenario) (starts string) {
		for _, host := range []string{"cp1", "cp2", "cp3"} {
			starts += s.on(host, "systemctl show etcd -p ActiveState -p InvocationID")
		}
		return starts
	}
	s.step("kubespray", func(s *scenario) {
		s.byHand("kubespray", oldRelease)
		s.write(ansible, s.byHand("ansible", oldRelease))
		s.borrowKubeconfig()
		s.write("kubeconfig", strings.Replace(s.read("kubeconfig"), "127.0.0.1", s.address("cp1"), 1))
		s.write("etcd.txt", etcdStarts(s))
	})
	takeoverSteps(s, func(s *scenario) []string { return []string{s.address("cp1"), "--ansible", ansible} }, "etcd")
	s.attempt("layout_kept", func(s *scenario) {
		s.wantSame("the state of etcd's services", etcdStarts(s), s.read("etcd.txt"))
		for _, host := range s.hosts() {
			s.wantLocalPrograms(host)
			s.wantSame("the pki link of "+host, s.on(host, "readlink /etc/kubernetes/pki"), "/etc/kubernetes/ssl\n")
		}
	})
	s.attempt("local_proxy_kept", func(s *scenario) {
		const local = `server: https://(localhost|127\.0\.0\.1):6443`
		for _, host := range s.hosts() {
			s.wantMatch("kubelet.conf of "+host, s.on(host, "grep server: /etc/kubernetes/kubelet.conf"), local)
		}
		s.wantMatch("kube-proxy's ConfigMap", s.kubectl("get", "-n", "kube-system", "configmap/kube-proxy",
			"-o", `jsonpath={.data.kubeconfig\.conf}`), local)
	})
	s.step("backup", func(s *scenario) {
		s.installer("backup", "--output", archive)
		s.wantText("the count", s.installer("backup", "verify", archive).output(), "secrets", "deployments")
	})
	newWorkerSteps(s, "etcd")
	s.step("another_repository", moveRepository)
}

// moveRepository gives the lab's registry a second name. Only the add-ons' images may follow.
func moveRepository(s *scenario) {
	const repository, folder = "moved.invalid", "/etc/containerd/certs.d/"
	for _, host := range s.hosts() {
		s.on(host, "mkdir -p "+folder+repository+`; echo '[host."http://192.0.2.1:5000"]' >`+folder+repository+"/hosts.toml")
	}
	get := func(object, path string) string {
		return s.kubectl("get", "-n", "kube-system", object, "-o", "jsonpath={"+path+"}")
	}
	s.kubectl("set", "env", "-n", "kube-system", "daemonset/kube-proxy", "BY_HAND=kept")
	settings := get("configmap/kube-proxy", ".data")
	s.set("services.kubeadm.imageRepository", repository)
	s.set("services.kubeadm.dns.imageRepository", repository+"/coredns") // Kubespray names it apart
	s.installer("apply", "--yes")
	s.installer("plan", "--exit-code")
	s.wantSame("kube-proxy's ConfigMap", get("configmap/kube-proxy", ".data"), settings)
	s.wantText("kube-proxy's pods", get("daemonset/kube-proxy", ".spec.template"), "BY_HAND", repository+"/kube-proxy:")
	s.wantText("CoreDNS's pods", get("deployment/coredns", ".spec.template"), repository+"/coredns/coredns:")
}

// takeoverSteps put a cluster to use, import it with these arguments, apply the result and upgrade.
// The external components are those with no static Pod.
func takeoverSteps(s *scenario, arguments func(s *scenario) []string, external ...string) {
	s.step("in_use", func(s *scenario) {
		s.addFlagByHand()
		s.wantWorking(oldRelease, external)
		s.makeKeepsakes()
		s.on("w1", "mkdir -p /data/pv1")
		s.create(s.manifest("volume"))
		s.inOrders("echo " + firstOrder + " >/orders/list")
	})
	s.step("import", func(s *scenario) {
		hosts, planes := s.hosts(), s.hosts(controlPlane)
		settings := s.lab(append([]string{"settings", oldRelease}, hosts...)...)
		knownHosts := filepath.Join(s.labDir(), "known_hosts")
		command := append([]string{"import", "--known-hosts", knownHosts}, arguments(s)...)
		var imported string
		s.wantUntouched(func() { imported = s.installer(command...).stdout.String() })
		s.write(inventoryFile, imported)
		s.wantSame("the imported hosts", sorted(s.hosts()), sorted(hosts))
		s.wantSame("the imported control planes", sorted(s.hosts(controlPlane)), sorted(planes))
		s.wantMatch(inventoryFile, imported, `max-requests-inflight\W+555`)
		s.wantNoText(inventoryFile, imported, "PRIVATE KEY")

		s.set("downloads.kubernetes", "http://192.0.2.1:8080/release")
		if strings.Contains(settings, "SystemVerification") { // a cluster keeps no record of it
			s.set("services.kubeadm_flags.ignorePreflightErrors", "SystemVerification")
		}
	})
	s.step("apply_restarts_nothing", func(s *scenario) {
		before := s.processStarts()
		s.installer("apply", "--yes")
		s.installer("plan", "--exit-code")
		s.wantUnchanged(before, s.processStarts())
	})
	s.step("upgrade", func(s *scenario) {
		s.installer("upgrade", "--to", "v"+newRelease, "--yes")
		s.must(s.nodesReady(newRelease))
	})
	s.step("intact", func(s *scenario) {
		s.wantWorking(newRelease, external)
		s.wantKeepsakes()
		s.wantSame("the volume's data", s.inOrders("cat /orders/list"), firstOrder+"\n")
		for _, host := range s.hosts(controlPlane) {
			s.must(s.runsFlagByHand(host))
		}
		s.installer("plan", "--exit-code")
	})
}

// newWorkerSteps add w2. The pod network is the user's own, so they extend it themselves.
func newWorkerSteps(s *scenario, external ...string) {
	s.step("add_worker", func(s *scenario) {
		s.lab("up", "w2")
		s.addNode("w2", worker)
		s.set("services.modprobe.debian", "[overlay, br_netfilter, nf_conntrack]") // the lab's kernel may lack IPVS
		s.installer("apply", "--yes")
		s.byHand("route", newRelease)
	})
	s.step("worker_runs_pods", func(s *scenario) {
		s.wantWorking(newRelease, external) // its client runs on the last worker
		s.installer("plan", "--exit-code")
	})
}

// wantWorking is wantHealthy without the questions to etcd, which may not be kubeadm's.
func (s *scenario) wantWorking(version string, external []string) {
	s.Helper()
	s.eventually(6*time.Minute, "Ready nodes", func() error { return s.nodesReady(version) })
	s.eventually(6*time.Minute, "the system pods", func() error { return s.systemReady(version, external...) })
	workers := s.hosts(worker)
	s.wantPodNetwork(workers[len(workers)-1], "cp1")
}

// addFlagByHand gives each API server a flag that only its manifest has.
func (s *scenario) addFlagByHand() {
	s.Helper()
	for _, n := range s.nodes(controlPlane) {
		if s.runsFlagByHand(n.name) != nil {
			// The kubelet would take a temporary file in its folder for another pod.
			s.on(n.name, `sed 's/^\( *- \)kube-apiserver$/&\n\1`+flagByHand+`/' `+apiServerManifest+
				" >/root/edited && cat /root/edited >"+apiServerManifest)
		}
		s.eventually(3*time.Minute, "the flag on "+n.name, func() error { return s.runsFlagByHand(n.name) })
		s.eventually(3*time.Minute, "the API server of "+n.name, func() error {
			_, err := s.tryKubectl("", "get", "--raw=/readyz", "--server=https://"+n.address+":6443")
			return err
		})
	}
}

func (s *scenario) runsFlagByHand(host string) error {
	out, err := s.tryOn(host, "pgrep -ax kube-apiserver")
	return lacking(out, err, flagByHand)
}

// inOrders runs a script in the pod that has the local volume.
func (s *scenario) inOrders(script string) string {
	s.Helper()
	s.kubectl("rollout", "status", "daemonset/orders", "--timeout=3m")
	return s.kubectl("exec", "daemonset/orders", "--", "sh", "-c", script)
}

// processStarts lists the daemons of all hosts and the first process of every container, each with its start time.
func (s *scenario) processStarts() (starts []string) {
	s.Helper()
	for _, host := range s.hosts() {
		// A host with no shim gives its process 1.
		pids := strings.Fields(s.on(host, `pgrep -P "$(pgrep -d, containerd-shim || echo 0)"`))
		for _, daemon := range slices.DeleteFunc(s.processes(host), isHAProxyWorker) {
			pids = append(pids, strings.Fields(daemon)[2])
		}
		listing := s.on(host, "cut -d' ' -f1,2,22 /proc/"+strings.Join(pids, "/stat /proc/")+"/stat")
		for line := range strings.Lines(listing) {
			starts = append(starts, host+" "+strings.TrimSpace(line))
		}
	}
	return append(starts, s.processes(s.hosts()...)...) // a new worker of haproxy shows a reload
}

// wantLocalPrograms requires the new release in /usr/local/bin, and no second copy of it.
func (s *scenario) wantLocalPrograms(host string) {
	s.Helper()
	running := s.on(host, "readlink /proc/$(pgrep -ox kubelet)/exe")
	s.wantSame("the kubelet of "+host, running, "/usr/local/bin/kubelet\n")
	s.wantSame("kubeadm on "+host, s.on(host, "/usr/local/bin/kubeadm version -o short"), "v"+newRelease+"\n")
	s.wantSame("the copies on "+host, s.on(host, "find /usr/bin -name 'kube*' -o -name 'containerd*'"), "")
}

//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

const vip = "192.0.2.250"

func TestHighAvailability(t *testing.T) {
	s := newScenario(t, "1.31.4", "lb1", "lb2", "cp1", "cp2", "cp3", "w1")
	s.step("install", func(s *scenario) {
		s.install()
		s.wantServer(vip)
		info, err := os.Stat(filepath.Join(s.dir, "kubeconfig"))
		s.must(err)
		s.wantSame("the mode of kubeconfig", info.Mode().String(), "-rw-------")
	})
	s.step("pod_network", func(s *scenario) { s.wantHealthy("1.31.4") })
	s.step("local_mode", func(s *scenario) { s.wantLocalMode(true) })
	s.step("second_install", func(s *scenario) {
		s.wantUntouched(func() { s.installer("install") })
	})
	s.step("vip_failover", func(s *scenario) {
		s.lab("up", "lb1", "lb2") // one is off if an earlier run failed here
		client := s.startClient()
		holder := s.vipHolder("lb1", "lb2")
		cut := time.Now()
		s.lab("stop", holder)
		outage := client.answered(time.Now()).Sub(cut)
		s.figure("the API answered %.1f s after %s lost power", outage.Seconds(), holder)
		if outage > 15*time.Second {
			s.Errorf("the API was away for %s, want 15 s at most", outage)
		}
		client.wantWritesKept() // calls may fail while the address moves
		s.lab("up", holder)
	})
}

// TestOneHost installs with the released binary, from a folder that holds only cluster.yaml.
// After a reset, the host is installed again and upgraded across five minors.
func TestOneHost(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.29.4", "all1")
	s.step("install_from_archive", func(s *scenario) {
		s.binary = s.unpackRelease()
		s.install()
		s.wantHealthy("1.29.4")
	})
	s.step("reset", func(s *scenario) {
		s.installer("reset", "--yes")
		s.wantNoText("the process list", s.on("all1", "ps -eo comm="), "kube")
	})
	fiveMinorsSteps(s, "all1")
}

// TestThreeHosts also moves the scheduler's port, to cover the wait after a join and probes that name their port.
func TestThreeHosts(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.34.3", "all1", "all2", "all3")
	s.step("install", func(s *scenario) {
		s.moveScheduler()
		s.install()
		s.wantServer(vip)
		s.vipHolder(s.hosts()...)
		s.wantHealthy("1.34.3")
	})
	s.step("scheduler_port", func(s *scenario) {
		for _, host := range s.hosts() {
			s.wantSchedulerMoved(host)
		}
	})
}

// startOwnBalancer sets up a haproxy that the inventory knows only by its address.
func startOwnBalancer(s *scenario) {
	s.lab("up", "theirs")
	config := "defaults\n mode tcp\n timeout connect 5s\n timeout client 1h\n timeout server 1h\n" +
		"listen api\n bind :6443\n option httpchk GET /readyz\n"
	for _, n := range s.nodes(controlPlane) {
		config += fmt.Sprintf(" server %s %s:6443 check check-ssl verify none inter 1s\n", n.name, n.address)
	}
	s.on("theirs", "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends haproxy")
	_, err := s.tryLab(config, "on", "theirs", "cat >"+haproxyConfig+" && systemctl restart haproxy")
	s.must(err)
	s.set("control_plain.internal", s.address("theirs"))
	s.set("control_plain.external", s.address("theirs"))
}

// TestControlPlaneWait uses one host behind a balancer that the installer does not manage. Its first install is by a binary built from a fresh clone.
func TestControlPlaneWait(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "cp1")
	s.addNode("cp1", controlPlane+", "+worker)
	s.step("own_balancer", startOwnBalancer)
	s.step("install_from_clone", func(s *scenario) {
		s.binary = s.buildFromClone()
		s.moveScheduler()
		s.install()
		s.wantServer(s.address("theirs"))
		s.wantNoText("the process list", strings.Join(s.processes(s.hosts()...), "\n"), "haproxy")
		s.wantHealthy("1.31.4")
	})
	s.step("scheduler_port", func(s *scenario) {
		if restarts := s.wantSchedulerMoved("cp1").Status.ContainerStatuses[0].RestartCount; restarts != 0 {
			s.Errorf("the scheduler restarted %d times", restarts)
		}
	})
	s.step("two_bad_flags", func(s *scenario) {
		s.lab("wipe", "cp1")
		s.set("services.kubeadm.scheduler.extraArgs.kube-api-burst", "bad-first")
		s.set("services.kubeadm.controllerManager.extraArgs.kube-api-burst", "bad-second")
		failure := s.startInstaller("install").wait(1).stderr.String()
		s.wantText("the error", failure,
			"kube-scheduler", `invalid argument "bad-first"`, "kube-controller-manager", `invalid argument "bad-second"`)
	})
}

func (s *scenario) wantServer(address string) {
	s.Helper()
	server := s.kubectl("config", "view", "--minify", "-o", "jsonpath={.clusters[0].cluster.server}")
	s.wantSame("the server in kubeconfig", server, "https://"+address+":6443")
}

func (s *scenario) vipHolder(balancers ...string) string {
	s.Helper()
	var holders []string
	for _, host := range balancers {
		if strings.Contains(s.on(host, "ip -o -4 address"), " "+vip+"/") {
			holders = append(holders, host)
		}
	}
	if len(holders) != 1 {
		s.Fatalf("%s is held by %v, want one host", vip, holders)
	}
	return holders[0]
}

const schedulerPort = "10260"

func (s *scenario) moveScheduler() {
	s.set("services.kubeadm_patches.scheduler", `[{groups: [control-plane], patch: {secure-port: "`+schedulerPort+`"}}]`)
}

// wantSchedulerMoved checks the port and the probes, and returns the pod, which is Ready only if its probes pass.
func (s *scenario) wantSchedulerMoved(host string) object {
	s.Helper()
	name := "kube-scheduler-" + host
	s.kubectl("wait", "-n", "kube-system", "--for=condition=Ready", "--timeout=2m", "pod/"+name)
	s.wantText("the listener on "+schedulerPort, s.on(host, "ss -Hltnp sport = :"+schedulerPort), "kube-scheduler")
	pods, err := s.list("pods", "-n", "kube-system")
	s.must(err)
	scheduler := pods[name].Spec.Containers[0]
	if scheduler.LivenessProbe == nil || scheduler.StartupProbe == nil {
		s.Fatalf("%s has lost a probe", name)
	}
	for _, check := range []*httpProbe{scheduler.LivenessProbe, scheduler.ReadinessProbe, scheduler.StartupProbe} {
		if check == nil {
			continue
		}
		port := fmt.Sprint(check.HTTPGet.Port)
		for _, named := range scheduler.Ports {
			if named.Name == port {
				port = fmt.Sprint(named.ContainerPort)
			}
		}
		s.wantSame("the port of a probe of "+name, port, schedulerPort)
	}
	return pods[name]
}

// unpackRelease verifies the archives of `make dist` and returns this machine's binary from them.
func (s *scenario) unpackRelease() string {
	s.Helper()
	dist := filepath.Join(s.root, "dist")
	archives, err := filepath.Glob(filepath.Join(dist, "installer_*_linux_"+runtime.GOARCH+".tar.gz"))
	s.must(err)
	if len(archives) != 1 {
		s.Fatalf("want one archive for this machine in %s, found %v: run make dist", dist, archives)
	}
	dir := s.TempDir()
	s.start("sha256sum -c", "env", "-C", dist, "sha256sum", "-c", "SHA256SUMS").wait(0)
	s.start("unpack "+archives[0], "tar", "-C", dir, "-xzf", archives[0]).wait(0)
	return filepath.Join(dir, "installer")
}

// buildFromClone builds what is committed.
func (s *scenario) buildFromClone() string {
	s.Helper()
	dir := s.TempDir()
	s.start("git clone", "git", "clone", "--quiet", s.root, dir).wait(0)
	s.start("make build", "make", "-C", dir, "build").wait(0)
	return filepath.Join(dir, "bin/installer")
}

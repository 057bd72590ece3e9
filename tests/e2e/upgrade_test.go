//go:build e2e

package e2e

import (
	"context"
	"regexp"
	"strings"
	"testing"
	"time"
)

// TestUpgradeLocalMode sends every request through the balancer to the control plane that is upgraded last.
// A 1.31 kubelet that reaches a 1.30 API server cannot start pods.
func TestUpgradeLocalMode(t *testing.T) {
	s := newScenario(t, "1.30.3", "lb", "cp1", "cp2", "w1")
	s.step("install", func(s *scenario) {
		s.install()
		s.makeKeepsakes()
	})
	s.step("no_gate", func(s *scenario) {
		s.wantNoText("kubeadm-config", s.kubeadmConfig(), localModeGate)
		s.wantLocalMode(false)
	})
	s.step("upgrade", func(s *scenario) {
		first, edited := s.dropFirstBackend()
		inventory := s.read(inventoryFile)
		upgrade := s.installer("upgrade", "--to", "v1.31", "--yes")
		s.write("snapshot.txt", s.find("the progress", upgrade.stderr.String(), `etcd snapshot: (\S+)`))
		s.must(s.nodesReady("1.31.4"))
		s.wantSame(inventoryFile, s.read(inventoryFile), strings.Replace(inventory, "v1.30.3", "v1.31.4", 1))
		s.wantSame(haproxyConfig, s.on("lb", "cat "+haproxyConfig), edited)
		s.wantText("the warnings", upgrade.output(), "haproxy.cfg")
		upgrade.wantFirstControlPlane(first)
	})
	s.step("local_mode", func(s *scenario) {
		s.wantLocalMode(true)
		s.wantHealthy("1.31.4")
		s.wantKeepsakes()
	})
	if testing.Short() {
		return
	}
	s.step("roll_back", func(s *scenario) {
		s.makeLatecomer()
		s.installer("restore", "--from", s.read("snapshot.txt"), "--yes")
		s.set("services.kubeadm.kubernetesVersion", "v1.30.3")
		s.wantHealthy("1.30.3")
		s.wantKeepsakes()
		s.wantLatecomer(false)
	})
}

// TestAdoption upgrades a cluster that plain kubeadm made, behind a haproxy with no runtime socket. The gate is off, to show
// that the order of the upgrade alone avoids the same fault. Apply and backups use the cluster after that.
func TestAdoption(t *testing.T) {
	skipIfShort(t)
	const readCA = "cat " + authorityFile
	s := newScenario(t, "1.30.3", "lb", "cp1", "cp2", "w1")
	s.step("by_hand", func(s *scenario) {
		s.byHand("install", "1.30.3")
		s.borrowKubeconfig()
		s.makeKeepsakes()
	})
	s.step("plan", func(s *scenario) {
		s.wantUntouched(func() { s.installer("plan") })
	})
	s.step("impossible_budget", func(s *scenario) {
		stubborn := s.manifest("stubborn")
		s.create(stubborn)
		s.waitForDeployment("stubborn")
		s.kubectl("wait", "--for=jsonpath={.status.currentHealthy}=1", "--timeout=1m", "poddisruptionbudget/never-met")
		pod := s.kubectl("get", "pods", "-l", "app=stubborn", "-o", "jsonpath={.items[0].metadata.name}")
		s.wantUntouched(func() {
			s.wantText("the refusal", s.startInstaller("upgrade", "--to", "v1.31", "--yes").wait(1, 2).output(), "never-met", pod)
		})
		s.must(s.nodesReady("1.30.3"))
		s.remove(stubborn)
	})
	s.step("upgrade", func(s *scenario) {
		ca := s.on("cp1", readCA)
		first, edited := s.dropFirstBackend()
		s.set("services.kubeadm.featureGates."+localModeGate, "false")
		s.installer("upgrade", "--to", "v1.31", "--yes").wantFirstControlPlane(first)
		s.must(s.nodesReady("1.31.4"))
		s.wantSame("the CA", s.on("cp1", readCA), ca)
		s.wantSame(haproxyConfig, s.on("lb", "cat "+haproxyConfig), edited)
	})
	s.step("intact", func(s *scenario) {
		s.wantLocalMode(false)
		s.wantHealthy("1.31.4")
		s.wantKeepsakes()
		s.wantText("kubeadm-config", s.kubeadmConfig(),
			"controlPlaneEndpoint: "+s.address("lb")+":6443", "podSubnet: 10.128.0.0/14", "serviceSubnet: 172.30.0.0/16")
	})
	s.step("apply", func(s *scenario) {
		s.installer("apply", "--yes")
		s.wantKeepsakes()
		s.installer("plan", "--exit-code")
	})
	backupSteps(s)
}

// dropFirstBackend deletes from the balancer, by hand, the one of two control planes that an upgrade takes first:
// etcd's leader goes last. It returns that host and the edited configuration.
func (s *scenario) dropFirstBackend() (first, config string) {
	s.Helper()
	first, last := "cp1", "cp2"
	if s.leadsEtcd(first) {
		first, last = last, first
	}
	backend := s.address(first) + ":6443"
	config = s.on("lb", "sed -i '/"+backend+"/d' "+haproxyConfig+" && systemctl restart haproxy && cat "+haproxyConfig)
	s.wantText(haproxyConfig, config, s.address(last)+":6443")
	s.wantNoText(haproxyConfig, config, backend)
	s.eventually(time.Minute, "the API through "+last, func() error {
		_, err := s.list("nodes")
		return err
	})
	return first, config
}

// wantFirstControlPlane checks, in the progress of an upgrade that has ended, whose static Pods went first.
func (r *run) wantFirstControlPlane(want string) {
	r.s.Helper()
	got := r.s.find("the progress", r.stderr.String(), `(?m)^changed (\S+): control plane v`)
	r.s.wantSame("the control plane that was upgraded first", got, want)
}

// killAtSecondControlPlane kills an upgrade as soon as a second control plane, whichever that is, has lost the
// API server's manifest of this version. It returns the control plane that was finished before, and that one.
func (r *run) killAtSecondControlPlane(from string) (finished, interrupted string) {
	r.s.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	script := "while grep -qs kube-apiserver:v" + from + " " + apiServerManifest + "; do sleep 0.2; done"
	planes := r.s.hosts(controlPlane)
	changed := make(chan string, len(planes))
	for _, host := range planes {
		go func() {
			if r.s.command(ctx, r.s.labScript(), "on", host, script).Run() == nil {
				changed <- host
			}
		}()
	}
	next := func() (host string) {
		select {
		case host = <-changed:
		case <-r.ended:
			r.s.Fatalf("%s ended before it was seen at the second control plane", r.name)
		}
		return host
	}
	finished, interrupted = next(), next()
	r.kill()
	r.s.say("killed during the static Pods of %s, after those of %s", interrupted, finished)
	return finished, interrupted
}

func TestUpgradeNoOutage(t *testing.T) {
	upgradeUnderLoad(t, func(s *scenario, upgrade []string) {
		s.wantDisturbedOnce(2, func() { s.installer(upgrade...) })
	})
}

func TestUpgradeKilled(t *testing.T) {
	upgradeUnderLoad(t, func(s *scenario, upgrade []string) {
		s.startInstaller(upgrade...).killAtSecondControlPlane("1.32.3")
		s.installer(upgrade...)
	})
}

// upgradeUnderLoad lets drive take a cluster through two minors, with no outage of the API or of a Service
// under a disruption budget, and with no help from the firewall.
func upgradeUnderLoad(t *testing.T, drive func(s *scenario, upgrade []string)) {
	skipIfShort(t)
	s := newScenario(t, "1.32.3", "lb", "cp1", "cp2", "cp3", "w1", "w2")
	s.step("install", (*scenario).install)
	s.step("workload", func(s *scenario) {
		s.create(s.manifest("web"))
		s.waitForDeployment("web")
		s.wantBackends("lb")
	})
	s.step("upgrade", func(s *scenario) {
		s.wantServer(s.address("lb"))
		client, requests := s.startClient(), s.probeWeb()
		s.wantFirewallsLeftAlone(func() { drive(s, []string{"upgrade", "--to", "v1.34.3", "--yes"}) })
		s.must(s.nodesReady("1.34.3"))
		s.waitForDeployment("web")
		client.wantNoOutage()
		requests.wantNoFailures()
	})
	s.step("healthy", func(s *scenario) {
		s.wantBackends("lb")
		s.wantHealthy("1.34.3")
	})
}

// fiveMinorsSteps install 1.29.4 with an external cloud provider on bare hosts, and take it to 1.34.3 in one command.
func fiveMinorsSteps(s *scenario, plane string) {
	const flag = "--cloud-provider=external"
	const taint = "node.cloudprovider.kubernetes.io/uninitialized"
	s.step("install", func(s *scenario) {
		s.set("cloud_provider", "external")
		s.wantText("the notice", strings.ToLower(s.installer("install").output()), "cloud controller")
		s.wantText("the taints", s.kubectl("get", "node/"+plane, "-o", "jsonpath={.spec.taints}"), taint)
	})
	s.step("clear_taint", func(s *scenario) {
		for _, host := range s.hosts() {
			if strings.Contains(s.kubectl("get", "node/"+host, "-o", "jsonpath={.spec.taints}"), taint) {
				s.kubectl("taint", "node", host, taint+"-")
			}
		}
		s.wantHealthy("1.29.4")
		s.makeKeepsakes()
	})
	s.step("upgrade", func(s *scenario) {
		upgrade := s.startInstaller("upgrade", "--to", "v1.34.3", "--yes")
		// A line for each state of the API server's manifest: its flag, if any, and its image.
		seen := upgrade.watch(plane, `until [[ $state == *v1.34.3* ]]; do
			sleep 1
			state=$(grep -soE -- '--cloud-provider=.*|kube-apiserver:v.*' `+apiServerManifest+` | xargs)
			echo "$state"
		done | uniq`)
		upgrade.wait(0)
		s.say("the API server's manifest went through:\n%s", seen)
		for _, old := range []string{"1.30.3", "1.31.4", "1.32.3"} {
			s.wantText("the API server's history", seen, flag+" kube-apiserver:v"+old)
		}
		s.wantText("the API server's history", seen, "kube-apiserver:v1.33.4")
		if late := regexp.MustCompile(`cloud-provider.*:v1\.3[34]`).FindString(seen); late != "" {
			s.Errorf("the API server kept its flag: %s", late)
		}
	})
	s.step("intact", func(s *scenario) {
		s.wantHealthy("1.34.3")
		s.wantKeepsakes()
		s.wantNoText("the API server", s.on(plane, "pgrep -ax kube-apiserver"), "--cloud-provider")
		s.wantText("the controller manager", s.on(plane, "pgrep -a kube-controller"), flag)
		for _, host := range s.hosts() {
			s.wantText("the kubelet of "+host, s.on(host, "pgrep -ax kubelet"), flag)
		}
	})
}

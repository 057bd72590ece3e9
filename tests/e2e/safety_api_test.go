//go:build e2e

package e2e

import (
	"slices"
)

const (
	encryptionConfig = "/etc/kubernetes/pki/installer-encryption.yaml"
	criTable         = `plugins."io.containerd.grpc.v1.cri"`
)

// balancerRefusalComesFirst has a balancer that serves port 80 for somebody else, which apply refuses to close.
func balancerRefusalComesFirst(s *scenario) {
	const advice = "services.loadbalancer.ingress"
	s.Cleanup(s.saveFile(haproxyConfig, "true", "lb"))
	s.on("lb", `sed -i 1d `+haproxyConfig+` && printf '\nlisten web\n\tbind :80\n' >>`+haproxyConfig)
	s.setAt([]string{"services", "cri", "containerdConfig", criTable},
		"{restrict_oom_score_adj: true, max_concurrent_downloads: 5}")
	s.set("services.kubeadm.apiServer.extraArgs.event-ttl", "2h")

	s.wantText("the plan", s.startInstaller("plan").wait(0, 1, 2).output(), advice)
	s.wantNothingDone(func() {
		r := s.startInstaller("apply", "--yes")
		if r.exitWithin(refusalTime) == 0 {
			s.Error("apply succeeded")
		}
		s.wantText("the refusal", r.output(), advice)
	})
}

func anonymousAuthWorksOrIsRefused(s *scenario) {
	planes := s.hosts(controlPlane)
	before := s.wantServing("the cluster to serve")
	s.set("services.kubeadm.apiServer.extraArgs.anonymous-auth", `"false"`)
	r := s.startInstaller("apply", "--yes").wait(0, 2)
	if !r.cmd.ProcessState.Success() {
		s.wantText("the refusal", r.output(), "anonymous-auth")
		s.wantAsBefore(before)
		return
	}
	s.wantFacts(onHosts(planes, "kube-apiserver --anonymous-auth=false")...) // with each Pod Ready, so its probes pass
	s.installer("check")
	s.revert()
}

func etcdPrefixIsRefused(s *scenario, key, value string) {
	s.onFailure(s.saveFile(apiServerManifest, "true", s.hosts(controlPlane)...))
	s.set(key, value)
	s.wantText("the plan", s.startInstaller("plan").wait(0, 1, 2).output(), "etcd-prefix")
	s.wantText("the refusal", s.wantRefusal("apply", "--yes"), "etcd-prefix")
}

func encryptionComesAndGoes(s *scenario) {
	planes := s.hosts(controlPlane)
	encrypt := func(s *scenario) {
		s.set("services.encryption_at_rest", "true")
		s.installer("apply", "--yes")
		s.wantFacts(onHosts(planes, "secret encrypted")...)
	}
	s.subtest("one_key", func(s *scenario) {
		s.onFailure(func() { // so that the next part can be judged
			if key, err := s.tryOn(planes[0], "cat "+encryptionConfig); err == nil {
				for _, host := range planes[1:] {
					_, err = s.tryLab(key, "on", host, "umask 077 && cat >"+encryptionConfig)
					s.must(err)
				}
			}
		})
		encrypt(s)
		var digests []string
		for _, host := range planes {
			digests = append(digests, s.on(host, "sha256sum "+encryptionConfig))
		}
		if len(slices.Compact(digests)) != 1 {
			s.Errorf("the control planes have different keys: %q", digests)
		}
		s.installer("plan", "--exit-code")
	})
	s.subtest("off_needs_consent", func(s *scenario) {
		if seen, _ := s.observe(); !seen.has("cp1 secret encrypted") { // a fault shows again below
			encrypt(s)
		}
		s.write(inventoryFile, s.read(baselineFile))
		s.wantText("the refusal", s.wantRefusal("apply", "--yes"), allowLoss, "Secrets")
		if s.Failed() {
			return
		}
		s.installer("apply", "--yes", allowLoss)
		s.wantFacts(onHosts(planes, "secret plain")...)
		s.installer("plan", "--exit-code")
	})
}

//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"time"
)

// addonSteps add three built-in plugins to a healthy cluster, and use each.
func addonSteps(s *scenario) {
	const published = "192.0.2.200"
	s.step("addons", func(s *scenario) {
		s.set("plugins.metrics-server", "{install: true}")
		s.set("plugins.local-path-provisioner", "{install: true}")
		s.set("plugins.metallb", "{install: true, addresses: ["+published+"-192.0.2.220]}")
		s.installer("apply", "--yes")
		s.installer("plan", "--exit-code")
	})
	s.attempt("top_nodes", func(s *scenario) {
		s.eventually(2*time.Minute, "every node's figures", func() error {
			out, err := s.tryKubectl("", "top", "nodes", "--no-headers")
			if err == nil && strings.Count(out, "Mi") != len(s.hosts(controlPlane, worker)) {
				return fmt.Errorf("there are only\n%s", out)
			}
			return err
		})
	})
	s.step("claim", func(s *scenario) {
		s.create(s.manifest("published"))
		s.waitForDeployment("published")
		s.wantSame("the claim", s.kubectl("get", "pvc/published", "-o", "jsonpath={.status.phase}"), "Bound")
	})
	s.step("load_balancer", func(s *scenario) {
		s.eventually(2*time.Minute, "an answer from "+published, func() error {
			out, err := s.tryLab("", "run", "curl", "-fsS", "-m", "5", "http://"+published+":8000")
			if err == nil && out != "served\n" {
				return fmt.Errorf("it is %q", out)
			}
			return err
		})
	})
}

//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A later version must pass an earlier one's tests, so this release's serve before and after the upgrade.
const conformanceVersion = "1.36.8"

// TestConformance runs upstream's own tests against a cluster of ours.
func TestConformance(t *testing.T) {
	if os.Getenv("CONFORMANCE") == "" {
		t.Skip("make conformance runs it")
	}
	t.Setenv("NETWORK", "calico")
	s := newScenario(t, conformanceVersion, "cp1", "w1", "w2")
	s.step("install", (*scenario).install)
	s.attempt("kubeadm_before", kubeadmSuite)
	s.attempt("conformance_before", conformanceSuite)
	s.step("upgrade", func(s *scenario) {
		// The tests do not wait for their namespaces to go, and their pods with no controller would stop a drain.
		s.kubectl("delete", "namespaces", "--selector=e2e-run", "--timeout=3m")
		s.installer("upgrade", "--to", "v"+defaultVersion, "--yes")
		s.wantHealthy(defaultVersion)
	})
	s.attempt("kubeadm_after", kubeadmSuite)
	s.attempt("conformance_after", conformanceSuite)
}

func kubeadmSuite(s *scenario) {
	// The installer leaves neither a join token nor shared certificates behind, and the suite looks for both.
	s.on("cp1", "kubeadm token create --ttl 10m >/dev/null")
	s.eventually(time.Minute, "the token's signature", func() error {
		if !strings.Contains(s.kubectl("get", "-n", "kube-public", "configmap/cluster-info", "-o", "jsonpath={.data}"), "jws-kubeconfig-") {
			return errors.New("cluster-info has none")
		}
		return nil
	})
	s.ginkgo("e2e_kubeadm.test", "--skip=copy-certs")
}

func conformanceSuite(s *scenario) {
	listed, err := os.ReadFile(filepath.Join("testdata", "conformance-skipped.txt"))
	s.must(err)
	flags := []string{"--procs=8", "--timeout=45m", "--focus=" + cmp.Or(os.Getenv("ONLY"), `\[Conformance\]`)}
	for line := range strings.Lines(string(listed)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			flags = append(flags, "--skip="+line)
		}
	}
	s.ginkgo("e2e.test", flags...)
}

// ginkgo runs a suite, and requires that it ran tests and that all of them passed.
func (s *scenario) ginkgo(suite string, flags ...string) {
	s.Helper()
	const report = "report.json"
	bin := filepath.Join(s.cache, "parts", "k8s-"+conformanceVersion, "bin")
	s.Setenv("PATH", bin+":"+os.Getenv("PATH")) // for kubectl
	s.must(os.RemoveAll(filepath.Join(s.dir, report)))
	args := append([]string{"run", filepath.Join(bin, "ginkgo"), "--no-color", "--silence-skips", "--output-dir=" + s.dir, "--json-report=" + report}, flags...)
	ran := s.start(suite, s.labScript(), append(args, filepath.Join(bin, suite), "--", "--kubeconfig="+filepath.Join(s.dir, "kubeconfig"))...)
	<-ran.ended

	var suites []struct {
		SpecReports []struct{ LeafNodeType, LeafNodeText, State string }
	}
	s.must(json.Unmarshal([]byte(s.read(report)), &suites))
	passed, conformance := 0, 0
	for _, spec := range suites[0].SpecReports {
		if strings.Contains(spec.LeafNodeText, "[Conformance]") {
			conformance++
		}
		switch {
		case spec.LeafNodeType != "It" || spec.State == "skipped" || spec.State == "pending":
		case spec.State == "passed":
			passed++
		default:
			s.Errorf("%s: %s", spec.State, spec.LeafNodeText)
		}
	}
	s.figure("%s: %d tests passed; it has %d marked Conformance", suite, passed, conformance)
	if passed == 0 {
		s.Error("no test passed")
	}
	ran.wait(0)
}

//go:build e2e

package e2e

import (
	"slices"
	"strings"
)

// checkNamespaceLabels tries rbac.pss.namespaces on a running cluster whose inventory has no rbac.pss, and leaves it so.
func checkNamespaceLabels(s *scenario) {
	const prefix = "pod-security.kubernetes.io/"
	wantLabels := func(namespace, want string) {
		s.Helper()
		var got []string
		for _, mode := range []string{"enforce", "audit", "warn"} {
			path := "jsonpath={.metadata.labels." + strings.ReplaceAll(prefix, ".", `\.`) + mode + "}"
			got = append(got, strings.TrimSpace(s.kubectl("get", "namespace", namespace, "-o", path)))
		}
		s.wantSame("enforce, audit and warn of "+namespace, strings.Join(got, ","), want)
	}
	refusesPrivileged := func(namespace string) bool {
		output, err := s.tryKubectl("", "run", "probe", "-n", namespace, "--image=probe.invalid/none", "--privileged", "--dry-run=server")
		return err != nil && strings.Contains(output+err.Error(), "violates PodSecurity")
	}
	s.kubectl("create", "namespace", "pss-old")
	s.kubectl("label", "namespace", "pss-old", prefix+"audit=baseline", prefix+"warn=restricted")

	s.set("rbac.pss.defaults", "{enforce: privileged}")
	s.set("rbac.pss.namespaces_defaults", "{enforce: baseline, warn: restricted}")
	s.set("rbac.pss.namespaces", "[pss-old, {pss-new: {enforce: restricted}}]")
	s.wantText("the plan", s.installer("plan").output(), "enforce of namespace pss-old", "enforce of namespace pss-new")
	wantLabels("pss-old", ",baseline,restricted")
	s.installer("apply", "--yes")
	wantLabels("pss-old", "baseline,baseline,restricted")
	wantLabels("pss-new", "restricted,,restricted")
	if !refusesPrivileged("pss-old") {
		s.Error("pss-old admits a privileged pod")
	}
	s.installer("plan", "--exit-code")

	s.set("rbac.pss.namespaces", "[pss-new]")
	before := s.processes(s.hosts()...)
	s.installer("apply", "--yes")
	s.wantUnchanged(before, s.processes(s.hosts()...))
	wantLabels("pss-old", ",baseline,restricted")
	wantLabels("pss-new", "baseline,,restricted")
	if refusesPrivileged("pss-old") {
		s.Error("pss-old still refuses a privileged pod")
	}

	s.unset("rbac.pss")
	s.installer("apply", "--yes")
	wantLabels("pss-new", ",,")
	s.installer("plan", "--exit-code")
	s.kubectl("delete", "namespace", "pss-old", "pss-new", "--wait=false")
}

// checkChosenRenewal tries `certs renew NAME...` on a running cluster with three control planes and a balancer.
func checkChosenRenewal(s *scenario) {
	s.wantUntouched(func() {
		refused := s.startInstaller("certs", "renew", "--yes", "admin.conf", "apiservr").wait(2)
		s.wantText("the refusal", refused.output(), `did you mean "apiserver"`)
	})

	planes := s.hosts(controlPlane)
	sums := func(host string) []string {
		return strings.Split(s.on(host, "sha256sum "+strings.Join(s.leafFiles(host), " ")), "\n")
	}
	// changed returns the file or daemon of each line that is new.
	changed := func(before, after []string) (names []string) {
		for _, line := range after {
			if !slices.Contains(before, line) && !isHAProxyWorker(line) {
				names = append(names, strings.TrimPrefix(strings.Fields(line)[1], "/etc/kubernetes/"))
			}
		}
		return names
	}
	client := s.startClient()
	for _, c := range []struct{ names, files, restarted string }{
		{"etcd-server etcd-peer admin.conf", "admin.conf pki/etcd/peer.crt pki/etcd/server.crt", ""},
		{"scheduler.conf", "scheduler.conf", "kube-scheduler"},
		{"apiserver front-proxy-client", "pki/apiserver.crt pki/front-proxy-client.crt", "kube-apiserver"},
	} {
		files, processes := map[string][]string{}, map[string][]string{}
		for _, host := range planes {
			files[host], processes[host] = sums(host), s.processes(host)
		}
		s.installer(append([]string{"certs", "renew", "--yes"}, strings.Fields(c.names)...)...)
		for _, host := range planes {
			s.wantSame("renewed on "+host, sorted(changed(files[host], sums(host))), c.files)
			restarted := slices.DeleteFunc(changed(processes[host], s.processes(host)), func(name string) bool {
				// A leader exits by itself while the API server beside it is down.
				return c.restarted == "kube-apiserver" && (name == "kube-scheduler" || name == "kube-controller")
			})
			s.wantSame("restarted on "+host, sorted(restarted), c.restarted)
		}
	}
	client.wantNoOutage()
	s.wantHealthy(s.version())
	s.installer("plan", "--exit-code")
}

//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// scraper may read /metrics and nothing else.
const scraper = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: scraper, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: scraper}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: scraper}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: scraper}
subjects: [{kind: ServiceAccount, name: scraper, namespace: default}]
`

// scrapeFunctions print a line for each answer that is not the wanted one. The token is in a variable, and so in no argv.
const scrapeFunctions = `
get() { curl -q -skg --noproxy '*' -m 5 "$@" || true; }
status() { got=$(get -o /dev/null -w '%{http_code}' "$1"); [ "$got" = "$2" ] || echo "$1 answers $got without a login, want $2"; }
has() {
	count=$(printf 'Authorization: Bearer %s\n' "$3" | get -H @- "$1" | grep -c "^$2" || true)
	[ "$count" -gt 0 ] || echo "$1 lacks $2"
}
`

// checkMetrics needs a healthy cluster with services.metrics, dedicated balancers, and the worker w1.
func checkMetrics(s *scenario) {
	s.Helper()
	_, err := s.tryKubectl(scraper, "apply", "--validate=false", "-f", "-")
	s.must(err)
	status := s.startInstaller("status", "-o", "prometheus")
	token := strings.TrimSpace(s.kubectl("create", "token", "scraper", "--namespace=default"))

	script := "token=" + token + scrapeFunctions
	ask := func(format string, args ...any) { script += fmt.Sprintf(format+" &\n", args...) }
	for _, n := range s.nodes("balancer") {
		haproxy := "http://" + net.JoinHostPort(n.address, "8405")
		ask(`has '%s/metrics' 'haproxy_server_status.*kubernetes-api' none`, haproxy)
		ask(`status '%s/stats' 403`, haproxy)
	}
	for _, n := range s.nodes(controlPlane) {
		etcd := "http://" + net.JoinHostPort(n.address, "2381")
		ask(`has '%s/metrics' 'etcd_server_has_leader 1' none`, etcd)
		ask(`status '%s/v3/kv/range' 404`, etcd)
		ask(`status '%s/debug/pprof/' 404`, etcd)
		for port, lease := range map[string]string{"10257": "kube-controller-manager", "10259": "kube-scheduler"} {
			component := "https://" + net.JoinHostPort(n.address, port)
			ask(`has '%s/metrics' 'leader_election_master_status.*%s' "$token"`, component, lease)
			ask(`status '%s/healthz' 200`, component)
			ask(`status '%s/metrics' 403`, component)
			ask(`status '%s/configz' 403`, component)
		}
	}
	faults, err := s.tryLab(script+"wait\necho scraped\n", "on", "w1", "bash -s")
	s.must(err)
	s.wantSame("what w1 says of the metrics", faults, "scraped\n")
	s.wantStatusMetrics(status.wait(0).stdout.String())
}

func (s *scenario) wantStatusMetrics(text string) {
	s.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	s.must(err)
	planes, balancers := len(s.hosts(controlPlane)), len(s.hosts("balancer"))
	for name, want := range map[string]int{
		"cluster_healthy": 1, "api_up": 1, "operation_unfinished": 0, "control_plane_healthy": planes,
		"node_reachable": len(s.hosts()), "node_ready": len(s.hosts(controlPlane, worker)), "node_lagging": 0, "node_maintenance": 0,
		"etcd_quorum": 1, "etcd_member_healthy": planes, "etcd_member_leader": 1, "balancer_up": balancers, "balancer_backend_up": balancers * planes,
	} {
		series, sum := families["installer_"+name].GetMetric(), 0.0
		for _, metric := range series {
			sum += metric.GetGauge().GetValue()
		}
		if len(series) == 0 || sum != float64(want) {
			s.Errorf("the %d series of installer_%s add up to %v, want %d", len(series), name, sum, want)
		}
	}
	s.wantText("the metrics", text, `version="v`+s.version()+`"} 1`, `installer_certificate_expiry_timestamp_seconds{certificate="apiserver"`)
}

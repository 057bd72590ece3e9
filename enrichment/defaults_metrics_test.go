package enrichment

import (
	"fmt"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
)

const secondPlane = "  - {name: cp2, internal_address: 10.0.0.4, roles: [control-plane]}\n"

func TestMetricsMoveTheListenersAndTheirProbes(t *testing.T) {
	const patches = "services.kubeadm_patches."
	expect(t, base, "services.metrics", "false", patches+"scheduler", "unset")
	inv := expect(t, base+secondPlane+"services: {metrics: true}",
		patches+"scheduler", `"cp" "10.0.0.2" "cp2" "10.0.0.4"`, patches+"controllerManager[1]", `"cp2" "10.0.0.4"`,
		patches+"etcd[0]", `"cp" "http://127.0.0.1:2381,http://10.0.0.2:2381"`, patches+"apiServer", "unset").Cluster
	files := map[string]string{}
	for _, patch := range kubeadmconfig.FromInventory(inv).Patches(inv, inv.Nodes[3]) {
		files[patch.Name] = patch.Content
	}
	hosttest.WantEqual(t, len(files), 5)
	hosttest.WantText(t, files["kube-scheduler-installer+json.yaml"], "--bind-address=10.0.0.4", "!10.0.0.2")
	hosttest.WantText(t, files["kube-scheduler-installer-probes+strategic.yaml"], "host: 10.0.0.4", "port: 10259")
	hosttest.WantText(t, files["kube-controller-manager-installer-probes+strategic.yaml"], "host: 10.0.0.4", "port: 10257")

	expect(t, "cluster_name: k\nnodes: [{name: a, internal_address: 'fd00::1', roles: [control-plane]}]\nservices: {metrics: true}",
		patches+"etcd", `"a" "http://[::1]:2381,http://[fd00::1]:2381"`, patches+"scheduler", `"a" "fd00::1"`)
}

func TestMetricsFollowTheUsersFlags(t *testing.T) {
	const haproxy, etcd, manager, scheduler = "[{8405 haproxy}] ", "{2381 etcd} ", "{10257 kube-controller-manager}", " {10259 kube-scheduler}"
	const all = "[" + etcd + manager + scheduler + "] "
	for _, test := range []struct{ services, ports, warning string }{
		{"", haproxy + all + "[] " + all, ""},
		{"kubeadm: {scheduler: {extraArgs: {bind-address: 0.0.0.0, secure-port: 11259}}}",
			haproxy + "[" + etcd + manager + " {11259 kube-scheduler}] [] [" + etcd + manager + " {11259 kube-scheduler}] ", ""},
		{"kubeadm_patches: {scheduler: [{nodes: [cp2], patch: {bind-address: 127.0.0.1}}]}",
			haproxy + all + "[] [" + etcd + manager + "] ", "scheduler[0].patch.bind-address: warning: wins over services.metrics"},
		{"kubeadm_patches: {etcd: [{groups: [control-plane], patch: {listen-metrics-urls: 'http://127.0.0.1:2381,http://10.0.0.2:2390'}}]}",
			haproxy + "[{2390 etcd} " + manager + scheduler + "] [] [" + manager + scheduler + "] ", "etcd serves no metrics"},
		{"kubeadm: {etcd: {external: {endpoints: ['http://e:2379']}}}", haproxy + "[" + manager + scheduler + "] [] [" + manager + scheduler + "] ", ""},
		{"loadbalancer: {haproxy: {config: global}}", "[] " + all + "[] " + all, "add the exporter to it yourself"},
	} {
		loaded, ports := load(t, base+secondPlane+"services: {metrics: true, "+test.services+"}"), ""
		for _, node := range loaded.Cluster.Nodes {
			ports += fmt.Sprint(loaded.Cluster.MetricsPorts(node), " ")
		}
		hosttest.WantEqual(t, ports, test.ports)
		if test.warning == "" {
			test.warning = "!metrics"
		}
		hosttest.WantText(t, fmt.Sprint(loaded.Warnings), test.warning)
	}
}

func TestHAProxysMetricsPortIsTaken(t *testing.T) {
	_, err := parse(changed("[control-plane]", "[control-plane, balancer]") +
		"vrrp_ips: [10.0.0.9]\nservices: {metrics: true, kubeadm: {scheduler: {extraArgs: {secure-port: 8405}}}}")
	hosttest.WantError(t, err, "port 8405 is already that of haproxy's metrics")
}

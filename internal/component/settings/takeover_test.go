package settings

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/overlay"
)

func takeOver(t *testing.T, client *kube.Client, keys string, found overlay.Document) (before, after Stored) {
	t.Helper()
	before, err := Read(t.Context(), client)
	must(t, err)
	before.Inherited = true
	takeover := &Takeover{Found: found}
	return before, converge(t, client, func(api API, inv *inventory.Cluster) engine.Action {
		return engine.Sequence{Store(api, inv, takeover), KubeProxy(api, inv)}
	}, before.After(takeover).KeepLiveValues(inventoryOf(t, keys)))
}

func TestAnInheritedClusterNeverGetsOurDefaults(t *testing.T) {
	client := tuned()
	text := func(s Stored) string {
		return s.Cluster.Text() + overlay.Text(s.KubeProxy) + fmt.Sprint(s.Kubelet["maxPods"], s.Kubelet["podPidsLimit"])
	}
	before, after := takeOver(t, client, "", nil)
	hosttest.WantEqual(t, text(after), text(before))
	hosttest.WantEqual(t, after.Inherited, true)
	hosttest.WantEqual(t, text(applied(t, client, "")), text(before))

	asked := applied(t, client, "rbac: {pss: {}}\nservices: {encryption_at_rest: true, audit: {cluster_policy: {rules: [{level: Request}]}}}")
	hosttest.WantText(t, asked.Cluster.Text(), "admission-control-config-file", "encryption-provider-config", "audit-policy-file", "audit-log-path", "!profiling")
}

func TestAFlagOfTheManifestsIsStoredAsTheClustersOwn(t *testing.T) {
	client := tuned()
	found, _ := overlay.Parse("apiServer: {extraArgs: {event-ttl: 3h}}")
	takeOver(t, client, "", found)
	hosttest.WantText(t, applied(t, client, "").Cluster.Text(), "value: 3h\n", "value: AlwaysPullImages\n")
	hosttest.WantText(t, applied(t, client, "services: {kubeadm: {apiServer: {extraArgs: {event-ttl: 1h}}}}").Cluster.Text(), "value: 1h\n", "!3h")
}

func TestAProxyModeThatEqualsTheDefaultRestartsNothing(t *testing.T) {
	client := tuned()
	must(t, edit(t.Context(), client, proxyName, func(live *corev1.ConfigMap) { live.Data["config.conf"] = `{mode: "", conntrack: {min: null}}` }))
	before, after := takeOver(t, client, "services: {kubeadm_kube-proxy: {mode: iptables}}", nil)
	hosttest.WantEqual(t, overlay.Text(after.KubeProxy), overlay.Text(before.KubeProxy))
}

func TestKubeMarinesCoreDNSIsLeftAsItRuns(t *testing.T) {
	const corefile = `.:53 {
  errors
  ready
  health
  prometheus :9153
  cache 30
  loop
  reload
  loadbalance
  forward . /etc/resolv.conf
  kubernetes cluster.local in-addr.arpa ip6.arpa {
    ttl 5
    pods insecure
    fallthrough in-addr.arpa ip6.arpa
  }
  hosts /etc/coredns/Hosts {
    fallthrough
  }
  template IN A k8s.example.com {
    match ^(.*\.)?k8s.example.com\.$
    answer "{{ .Name }} 3600 IN A 192.0.2.11"
  }
  template IN AAAA {
    authority "{{ .Name }} 3600 IN SOA coredns.kube-system.svc.cluster.local. hostmaster.coredns.kube-system.svc.cluster.local. (3600 3600 3600 3600 3600)"
  }
}
`
	const hosts = "127.0.0.1 localhost localhost.localdomain\n\n192.0.2.11  k8s.example.com control-plain\n192.0.2.11  cp1.k8s.example.com cp1\n"
	d := &dns{files: map[string]string{corefileKey: corefile, hostsKey: hosts}, deployment: stockDNS(t)}
	for section, same := range map[string]bool{
		"{}": true, `{configmap: {Corefile: {".:53": {cache: 60}}}}`: false, `{configmap: {Hosts: "192.0.2.9 git"}}`: false,
		"{deployment: {spec: {replicas: 9}}}": false,
	} {
		inv := inventoryOf(t, "services: {coredns: "+section+"}")
		if d.runsAs(inv, wantedDNS(inv)) != same {
			t.Errorf("%s: want same = %t", section, same)
		}
	}
}

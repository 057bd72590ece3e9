package settings

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/fake"

	"installer/enrichment"
	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/overlay"
	"installer/internal/policy"
)

// tuned is a cluster that kubeadm made with values of its own where we have defaults.
func tuned() *kube.Client {
	return &kube.Client{Interface: fake.NewSimpleClientset(
		configMap("kubeadm-config", map[string]string{"ClusterConfiguration": `
apiVersion: kubeadm.k8s.io/v1beta4
kubernetesVersion: v1.32.3
imageRepository: mirror.example.com
featureGates: {ControlPlaneKubeletLocalMode: false}
networking: {dnsDomain: old.local, podSubnet: 10.244.0.0/16, serviceSubnet: 10.96.0.0/12}
apiServer: {extraArgs: [{name: enable-admission-plugins, value: AlwaysPullImages}]}`}),
		configMap("kubelet-config", map[string]string{"kubelet": "{maxPods: 250, cgroupDriver: cgroupfs, clusterDNS: [10.96.0.10]}"}),
		configMap("kube-proxy", map[string]string{"config.conf": "{mode: ipvs, clusterCIDR: 10.244.0.0/16, conntrack: {min: 4096}}"}),
		kubeProxySet(),
	)}
}

func inventoryOf(t *testing.T, keys string) *inventory.Cluster {
	t.Helper()
	loaded, err := enrichment.Parse("cluster.yaml", []byte(`cluster_name: k8s.example.com
nodes: [{name: cp1, internal_address: 192.0.2.11, roles: [control-plane]}]
`+keys), enrichment.Options{Version: &catalog.Version{Minor: 32, Patch: 3}})
	must(t, err)
	return loaded.Cluster
}

// applied is one run of apply, as far as it concerns the settings.
func applied(t *testing.T, client *kube.Client, keys string) Stored {
	t.Helper()
	stored, err := Read(t.Context(), client)
	must(t, err)
	both := func(api API, inv *inventory.Cluster) engine.Action {
		return engine.Sequence{store(api, inv), KubeProxy(api, inv)}
	}
	return converge(t, client, both, stored.KeepLiveValues(inventoryOf(t, keys)))
}

func TestOurDefaultsDoNotReplaceAnAdoptedClustersValues(t *testing.T) {
	client := tuned()
	first := applied(t, client, "")
	hosttest.WantText(t, first.Cluster.Text(), "value: AlwaysPullImages\n", "ControlPlaneKubeletLocalMode: false", "imageRepository: mirror.example.com\n",
		"!NodeRestriction", "!registry.k8s.io", "name: profiling")
	hosttest.WantEqual(t, fmt.Sprint(first.Kubelet["maxPods"], " ", first.Kubelet["cgroupDriver"]), "250 cgroupfs")
	hosttest.WantText(t, fmt.Sprint(first.KeepLiveValues(inventoryOf(t, "")).Services.CRI.Config), "SystemdCgroup:false")
	hosttest.WantEqual(t, fmt.Sprint(first.KubeProxy["mode"], " ", first.KubeProxy["conntrack"]), "ipvs map[min:4096]")
	hosttest.WantEqual(t, first.Applied(), true)

	hosttest.WantEqual(t, fmt.Sprint(applied(t, client, "")), fmt.Sprint(first))
}

func TestKeepLiveValuesLeavesTheInventoryAsItWas(t *testing.T) {
	stored, err := Read(t.Context(), tuned())
	must(t, err)
	hosttest.WantEqual(t, stored.Applied(), false)
	inv := inventoryOf(t, "")
	before := overlay.Text([]any{inv.Services.Kubeadm, inv.Services.Kubelet, inv.Services.KubeProxy})
	hosttest.WantEqual(t, stored.KeepLiveValues(inv).Services.Kubelet["maxPods"], nil)
	hosttest.WantEqual(t, overlay.Text([]any{inv.Services.Kubeadm, inv.Services.Kubelet, inv.Services.KubeProxy}), before)
}

func TestATypedValueWinsEvenIfItIsOurDefault(t *testing.T) {
	stored := applied(t, tuned(), `registry: {address: ours.example.com}
services:
  kubeadm: {apiServer: {extraArgs: {enable-admission-plugins: NodeRestriction}}}
  kubeadm_kubelet: {maxPods: 110}
  kubeadm_kube-proxy: {mode: iptables}`)
	hosttest.WantText(t, stored.Cluster.Text(), "value: NodeRestriction\n", "imageRepository: ours.example.com\n",
		"imageRepository: ours.example.com/coredns\n", "!AlwaysPullImages", "!mirror.example.com")
	hosttest.WantEqual(t, fmt.Sprint(stored.Kubelet["maxPods"], " ", stored.KubeProxy["mode"]), "110 iptables")
}

func TestAKeyThatLeavesTheFileReturnsToItsDefault(t *testing.T) {
	client := tuned()
	values := func(s Stored) string {
		plugins := s.Cluster.Get("apiServer", "extraArgs", "enable-admission-plugins")
		return fmt.Sprintf("%s %v %v %v", plugins, s.Kubelet["maxPods"], s.Kubelet["clusterDNS"], s.KubeProxy["clusterCIDR"])
	}
	hosttest.WantEqual(t, values(applied(t, client, `services:
  kubeadm: {apiServer: {extraArgs: {enable-admission-plugins: PodNodeSelector}}}
  kubeadm_kubelet: {maxPods: 50, clusterDNS: [10.0.0.53]}
  kubeadm_kube-proxy: {clusterCIDR: 10.0.0.0/8}`)), "PodNodeSelector 50 [10.0.0.53] 10.0.0.0/8")
	for range 2 {
		hosttest.WantEqual(t, values(applied(t, client, "")), "NodeRestriction 110 [10.96.0.10] 10.244.0.0/16")
	}
}

func TestAnAdoptedClusterKeepsItsOwnAuditing(t *testing.T) {
	client := tuned()
	must(t, edit(t.Context(), client, "kubeadm-config", func(configMap *corev1.ConfigMap) {
		configMap.Data["ClusterConfiguration"] = `
apiVersion: kubeadm.k8s.io/v1beta4
apiServer:
  extraArgs: [{name: audit-policy-file, value: /etc/kubernetes/audit-policy.yaml}, {name: audit-log-path, value: "-"}]
  extraVolumes: [{name: foreign, hostPath: /srv/policy.yaml, mountPath: /etc/kubernetes/audit-policy.yaml}]`
	}))
	const typed = "services: {audit: {cluster_policy: {rules: [{level: Request}]}}}"
	for _, keys := range []string{"", "", typed, typed} {
		stored := applied(t, client, keys)
		hosttest.WantText(t, stored.Cluster.Text(), "name: foreign", "value: '-'", "!maxage", "!name: audit\n", "!name: audit-log\n")
		file := policy.Files(stored.KeepLiveValues(inventoryOf(t, keys)), stored.Cluster.Document)[0]
		hosttest.WantEqual(t, fmt.Sprint(file.Path, " ", file.Fallback), fmt.Sprint("/srv/policy.yaml ", keys == ""))
	}
}

func TestEncryptionThatIsSwitchedOffKeepsItsFlag(t *testing.T) {
	client := tuned()
	for _, keys := range []string{"services: {encryption_at_rest: true}", "", ""} {
		hosttest.WantEqual(t, policy.Flag(applied(t, client, keys).Cluster.Document, policy.EncryptionFlag), policy.EncryptionPath)
	}
}

package settings

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"installer/enrichment"
	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kube"
)

const madeByKubeadm = `
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.32.3
clusterName: kubernetes
controlPlaneEndpoint: old.example.com
certificatesDir: /etc/kubernetes/pki
networking: {dnsDomain: old.local, podSubnet: 10.244.0.0/16, serviceSubnet: 10.96.0.0/12}
etcd: {local: {dataDir: /srv/etcd}}
apiServer:
  certSANs: [foreign.example.com]
  extraArgs: [{name: service-account-issuer, value: b}, {name: service-account-issuer, value: a}, {name: cloud-provider, value: external}]
  extraVolumes: [{name: foreign, hostPath: /a, mountPath: /a}]
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}, Data: data}
}

func adopted() *kube.Client {
	return &kube.Client{Interface: fake.NewClientset(
		configMap("kubeadm-config", map[string]string{"ClusterConfiguration": madeByKubeadm}),
		configMap("kubelet-config", map[string]string{"kubelet": "clusterDNS: [10.96.0.10]"}),
	)}
}

// inventoryWith has some more keys under services.kubeadm.
func inventoryWith(t *testing.T, version, kubeadm string) *inventory.Cluster {
	t.Helper()
	loaded, err := enrichment.Parse("cluster.yaml", fmt.Appendf(nil, `cluster_name: k8s.example.com
nodes: [{name: cp1, internal_address: 192.0.2.11, roles: [control-plane]}]
services: {kubeadm: {kubernetesVersion: %s, %s}}`, version, kubeadm), enrichment.Options{})
	must(t, err)
	return loaded.Cluster
}

// converge applies an action, checks that nothing is then left to do, and returns what the cluster holds.
func converge(t *testing.T, client *kube.Client, build func(API, *inventory.Cluster) engine.Action, inv *inventory.Cluster) Stored {
	t.Helper()
	api := func(context.Context) (*kube.Client, error) { return client, nil }
	must(t, engine.Converge(t.Context(), build(api, inv)))
	left, err := build(api, inv).Check(t.Context())
	must(t, err)
	hosttest.WantEqual(t, fmt.Sprint(left), "[]")
	stored, err := Read(t.Context(), client)
	must(t, err)
	return stored
}

func store(api API, inv *inventory.Cluster) engine.Action { return Store(api, inv, nil) }

func TestAdoptionKeepsWhatIsTheirsAndOnlyOursIsRemoved(t *testing.T) {
	foreign := []string{
		"controlPlaneEndpoint: old.example.com\n", "podSubnet: 10.244.0.0/16", "serviceSubnet: 10.96.0.0/12", "dnsDomain: old.local",
		"dataDir: /srv/etcd", "- foreign.example.com", "name: foreign", "value: b\n  - name: service-account-issuer\n    value: a\n",
	}
	client := adopted()
	stored := converge(t, client, store, inventoryWith(t, "v1.32.3",
		"apiServer: {certSANs: [ours.example.com], extraArgs: {event-ttl: 3}, extraVolumes: [{name: ours, hostPath: /b, mountPath: /b}]}"))
	hosttest.WantText(t, stored.Cluster.Text(), slices.Concat(foreign, []string{"ours.example.com", "event-ttl", "name: ours"})...)
	hosttest.WantEqual(t, fmt.Sprint(stored.Kubelet["clusterDNS"], stored.Kubelet["maxPods"]), "[10.96.0.10] 110")

	stored = converge(t, client, store, inventoryWith(t, "v1.32.3", ""))
	hosttest.WantText(t, stored.Cluster.Text(), slices.Concat(foreign, []string{"!ours", "!event-ttl"})...)
}

func TestRefusals(t *testing.T) {
	stored, err := Read(t.Context(), adopted())
	must(t, err)
	for typed, want := range map[string]string{
		"": "",
		"controlPlaneEndpoint: 'old.example.com:6443', networking: {podSubnet: 10.244.0.0/16}": "",
		"controlPlaneEndpoint: 'old.example.com:8443'":                                         "controlPlaneEndpoint",
		"networking: {serviceSubnet: 10.97.0.0/16, podSubnet: 10.245.0.0/16, dnsDomain: new}":  "networking.dnsDomain networking.podSubnet networking.serviceSubnet",
		"etcd: {local: {dataDir: /var/lib/etcd}}, clusterName: other":                          "clusterName etcd.local.dataDir",
		"encryptionAlgorithm: ECDSA-P256":                                                      "encryptionAlgorithm",
	} {
		_, refusals := stored.Wanted(inventoryWith(t, "v1.32.3", typed))
		var fields []string
		for _, refusal := range refusals {
			fields = append(fields, strings.TrimPrefix(strings.Fields(refusal)[0], "services.kubeadm."))
		}
		hosttest.WantEqual(t, strings.Join(fields, " "), want)
	}
	_, refusals := stored.Wanted(inventoryWith(t, "v1.32.3", "networking: {serviceSubnet: 10.97.0.0/16}"))
	hosttest.WantText(t, refusals[0], `from "10.96.0.0/12" to "10.97.0.0/16"`, "every Service")
}

func TestPrepareChangesOnlyWhatTheUpgradeNeeds(t *testing.T) {
	stored := converge(t, adopted(), Prepare, inventoryWith(t, "v1.33.4", "apiServer: {extraArgs: {event-ttl: 3}}"))
	hosttest.WantText(t, stored.Cluster.Text(), "ControlPlaneKubeletLocalMode: true", "kubernetesVersion: v1.32.3", "service-account-issuer",
		"!cloud-provider", "!event-ttl", "!k8s.example.com")
}

func TestReadRefusesANewerRecord(t *testing.T) {
	client := adopted()
	_, err := client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Create(t.Context(),
		configMap("installer", map[string]string{"format": "2"}), metav1.CreateOptions{})
	must(t, err)
	_, err = Read(t.Context(), client)
	hosttest.WantError(t, err, "kube-system/installer has format 2", "newer installer")
}

package settings

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	kubetesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/overlay"
)

const (
	stockCorefile = ".:53 {\n    errors\n}\n"
	othersBlock   = "# BEGIN other one\nzone:53 {\n    cache\n}\n# END other one\n"
	dnsKeys       = "services: {coredns: {configmap: {Hosts: 10.1.1.1 db}, deployment: {spec: {replicas: 3, template: {spec: {nodeSelector: {a: b}}}}}}}"
)

func stockDNS(t *testing.T) *appsv1.Deployment {
	deployment := &appsv1.Deployment{}
	must(t, yaml.Unmarshal([]byte(`
metadata: {name: coredns, namespace: kube-system}
spec:
  replicas: 2
  selector: {matchLabels: {k8s-app: kube-dns}}
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec:
      containers: [{name: coredns, image: coredns}]
      nodeSelector: {kubernetes.io/os: linux}
      volumes: [{name: config-volume, configMap: {name: coredns, items: [{key: Corefile, path: Corefile}]}}]`), deployment))
	return deployment
}

func withDNS(t *testing.T) *kube.Client {
	client := tuned()
	tracker := client.Interface.(*fake.Clientset).Tracker()
	must(t, errors.Join(tracker.Add(stockDNS(t)), tracker.Add(configMap(dnsName, map[string]string{corefileKey: stockCorefile + othersBlock}))))
	return client
}

func dnsOf(client *kube.Client, inv *inventory.Cluster) engine.Action {
	return CoreDNS(func(context.Context) (*kube.Client, error) { return client, nil }, inv)
}

// keepDNS converges, and returns the files and the Deployment's spec.
func keepDNS(t *testing.T, client *kube.Client, inv *inventory.Cluster) (files map[string]string, spec string) {
	t.Helper()
	must(t, engine.Converge(t.Context(), dnsOf(client, inv)))
	left, err := dnsOf(client, inv).Check(t.Context())
	must(t, err)
	hosttest.WantEqual(t, strings.Join(hosttest.Describe(left), "; "), "")
	d, err := readDNS(t.Context(), client, "")
	must(t, err)
	return d.files, overlay.Text(d.deployment.Spec)
}

func TestCoreDNSIsAppliedOutlivesKubeadmAndLeaves(t *testing.T) {
	client := withDNS(t)
	files, spec := keepDNS(t, client, inventoryOf(t, dnsKeys))
	hosttest.WantText(t, files[corefileKey], "hosts /etc/coredns/Hosts", "}\n"+othersBlock)
	hosttest.WantText(t, files[hostsKey], "10.1.1.1 db\n", "192.0.2.11 cp1.k8s.example.com cp1\n")
	hosttest.WantText(t, spec, "replicas: 3", "a: b", "kubernetes.io/os: linux", "key: Hosts")

	_, err := client.AppsV1().Deployments(metav1.NamespaceSystem).Update(t.Context(), stockDNS(t), metav1.UpdateOptions{})
	must(t, err)
	must(t, edit(t.Context(), client, dnsName, func(live *corev1.ConfigMap) { delete(live.Data, hostsKey) }))
	filesAfter, specAfter := keepDNS(t, client, nil)
	hosttest.WantEqual(t, overlay.Text(filesAfter)+specAfter, overlay.Text(files)+spec)

	_, specAfter = keepDNS(t, client, inventoryOf(t, strings.Replace(dnsKeys, "10.1.1.1", "10.1.1.2", 1)))
	hosttest.WantEqual(t, specAfter, spec) // other hosts restart nothing
	_, spec = keepDNS(t, client, inventoryOf(t, "services: {coredns: {}}"))
	hosttest.WantText(t, spec, "replicas: 2", "!a: b", "key: Hosts")

	files, spec = keepDNS(t, client, inventoryOf(t, ""))
	hosttest.WantEqual(t, overlay.Text(files), overlay.Text(map[string]string{corefileKey: stockCorefile + othersBlock}))
	hosttest.WantEqual(t, spec, overlay.Text(stockDNS(t).Spec))
}

func TestCoreDNSKeepsOtherServerBlocksThatHaveLostTheirMarks(t *testing.T) {
	const ownZone = "services: {coredns: {configmap: {Corefile: {'corp.test:53': {forward: [., 10.2.0.53]}}}}}"
	const later = "later.test {\n    forward . 10.3.0.53\n}\n"
	client := withDNS(t)
	rewrite := func(pattern, with string) {
		must(t, edit(t.Context(), client, dnsName, func(live *corev1.ConfigMap) {
			live.Data[corefileKey] = regexp.MustCompile(pattern).ReplaceAllString(live.Data[corefileKey], with)
		}))
	}
	rewrite(`\z`, "CORP.test. {\n    whoami\n}\n")
	files, _ := keepDNS(t, client, inventoryOf(t, ownZone))
	hosttest.WantText(t, files[corefileKey], "10.2.0.53", "!whoami", othersBlock)

	rewrite(`(?m)^#.*\n`, "") // as kubeadm's migration does
	rewrite(`\z`, later)
	files, _ = keepDNS(t, client, nil)
	hosttest.WantText(t, files[corefileKey], "10.2.0.53", "zone:53 {", later)
	files, _ = keepDNS(t, client, inventoryOf(t, "services: {coredns: {}}"))
	hosttest.WantText(t, files[corefileKey], "!corp.test", "zone:53 {", later)

	rewrite(`(?m)^zone:53 [^}]*}\n`, "") // its owner has taken it away
	files, _ = keepDNS(t, client, inventoryOf(t, ""))
	hosttest.WantEqual(t, files[corefileKey], stockCorefile+"CORP.test. {\n    whoami\n}\n"+later)
}

func TestCoreDNSComesBackIfTheChangeIsRefused(t *testing.T) {
	client := withDNS(t)
	client.Interface.(*fake.Clientset).PrependReactor("update", "deployments", func(action kubetesting.Action) (bool, runtime.Object, error) {
		return *action.(kubetesting.UpdateAction).GetObject().(*appsv1.Deployment).Spec.Replicas == 3, nil, errors.New("denied")
	})
	must(t, edit(t.Context(), client, dnsName, func(live *corev1.ConfigMap) { live.Data["foreign"] = "x" }))
	keys := strings.Replace(dnsKeys, "Hosts:", "Corefile: {'corp.test:53': {whoami: true}}, Hosts:", 1)
	hosttest.WantError(t, engine.Converge(t.Context(), dnsOf(client, inventoryOf(t, keys))), "denied", "put back")
	d, err := readDNS(t.Context(), client, "")
	must(t, err)
	hosttest.WantEqual(t, overlay.Text(d.files), overlay.Text(map[string]string{corefileKey: stockCorefile + othersBlock, "foreign": "x"}))
	files, _ := keepDNS(t, client, inventoryOf(t, "services: {coredns: {}}"))
	hosttest.WantEqual(t, files["foreign"], "x")
}

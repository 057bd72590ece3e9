//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"installer/enrichment"
	"installer/internal/component/plugins"
	"installer/internal/engine"
	"installer/internal/kube"
)

// TestPluginsAgainstAPI needs no lab: it runs the lab's etcd and API server on loopback. No pod starts, so nothing is waited for.
func TestPluginsAgainstAPI(t *testing.T) {
	sources := sharedData(t, "plugins")
	a := bareAPI{t, startBareAPI(t)}
	calico := "  calico: {source: " + sources + "/calico.yaml, typha: {enabled: true}, globalBgpPeers: [{ip: 192.0.2.9, as: 65000}], mtu: %d}\n"
	localPath := "  local-path-provisioner: {install: true, source: " + sources + "/local-path-storage.yaml, volume-dir: /srv/volumes}\n"
	own := "  own: {install: true, installation: {procedures: [{manifest: " +
		"{content: '{apiVersion: v1, kind: Secret, metadata: {name: own}, stringData: {a: %s}}'}}]}}\n"

	first := fmt.Sprintf(calico+localPath+own, 1400, "hunter1")
	a.converge(first, "DaemonSet kube-system/calico-node create")
	a.want("apis/crd.projectcalico.org/v1/ippools/default-ipv4-ippool", `"cidr":"10.77.0.0/16"`, `"ipipMode":"Never"`, `"vxlanMode":"Always"`)
	a.want("api/v1/namespaces/kube-system/configmaps/calico-config", `"veth_mtu":"1400"`, `\"mtu\": __CNI_MTU__`)
	a.want("apis/apps/v1/namespaces/kube-system/daemonsets/calico-node", "mirror.test:5000/calico/node:v3.32.1", "kubernetes-internal-ip")
	a.want("apis/apps/v1/namespaces/kube-system/deployments/calico-typha", "mirror.test:5000/calico/typha:v3.32.1")
	a.want("api/v1/namespaces/local-path-storage/configmaps/local-path-config", "/srv/volumes", "mirror.test:5000/library/busybox")

	a.edit("api/v1/namespaces/kube-system/configmaps/calico-config", `{"data": {"veth_mtu": "9"}}`)
	a.converge(first, `data.veth_mtu: "9"`)
	plan := a.converge(fmt.Sprintf(calico+localPath+own, 1300, "hunter2"), `data.veth_mtu: "1300"`, "data.a: ******** (new)")
	if strings.Contains(plan, "aHVudGVy") {
		t.Errorf("the plan shows a Secret:\n%s", plan)
	}

	a.converge("  flannel: {install: true, mtu: 1400, source: "+sources+"/kube-flannel.yml}\n", "plugin calico remove", "Namespace local-path-storage leave")
	a.want("api/v1/namespaces/kube-flannel/configmaps/kube-flannel-cfg", "10.77.0.0/16", `\"MTU\": 1400`)
	a.want("apis/apps/v1/namespaces/kube-flannel/daemonsets/kube-flannel-ds", "mirror.test:5000/flannel-io/flannel:v0.28.9", "--iface=$(NODE_ADDRESS)")
	a.want("apis/apps/v1/namespaces/kube-system/daemonsets/calico-node", `"NotFound"`)
	a.want("apis/apiextensions.k8s.io/v1/customresourcedefinitions/ippools.crd.projectcalico.org", `"Established"`)

	const none = "  calico: {install: false}\n"
	a.converge(none, "plugin flannel remove")
	chart := none + "  net: {install: true, installation: {rewrite_images: true, procedures: [{helm: {chart_path: " + sources +
		"/flannel-chart, namespace: net, pod_security: privileged, values: {podCidr: '{{ services.kubeadm.networking.podSubnet }}', flannel: {mtu: %d}}}}]}}\n"
	a.converge(fmt.Sprintf(chart, 1400), "release net/flannel install")
	a.want("api/v1/namespaces/net/configmaps/kube-flannel-cfg", "10.77.0.0/16", "1400")
	a.want("apis/apps/v1/namespaces/net/daemonsets/kube-flannel-ds", "mirror.test:5000/flannel-io/flannel")
	a.edit("api/v1/namespaces/net/configmaps/kube-flannel-cfg", `{"data": {"net-conf.json": "edited"}}`)
	a.converge(fmt.Sprintf(chart, 1400), "edited")
	a.leavePending("net", "sh.helm.release.v1.flannel.v2")
	a.converge(fmt.Sprintf(chart, 1300), "1300")
	a.converge(none, "release net/flannel uninstall")
	a.want("apis/apps/v1/namespaces/net/daemonsets/kube-flannel-ds", `"NotFound"`)
}

type bareAPI struct {
	*testing.T
	client *kube.Client
}

// converge plans and applies a plugins section, and then expects nothing more to do. It returns the plan, which must hold the texts.
func (a bareAPI) converge(section string, texts ...string) string {
	a.Helper()
	loaded, err := enrichment.Parse("cluster.yaml", []byte(`cluster_name: k8s.test
nodes: [{internal_address: 192.0.2.1, roles: [control-plane, worker]}]
services: {kubeadm: {kubernetesVersion: v1.31.4, networking: {podSubnet: 10.77.0.0/16}}}
plugin_defaults: {installation: {registry: 'mirror.test:5000', wait: false}}
plugins:
`+section), enrichment.Options{})
	a.must(err)
	steps := func() []plugins.Step {
		set := plugins.New(loaded.Cluster, plugins.Cluster{API: func(context.Context) (*kube.Client, error) { return a.client, nil }})
		a.must(set.Read(a.Context()))
		a.must(set.Prepare(a.Context()))
		a.must(set.GuardNetwork(a.Context()))
		return append(set.Installs(), set.Removals()...)
	}
	plan := ""
	for _, step := range steps() {
		changes, err := step.Action.Check(a.Context())
		a.must(err)
		for _, c := range engine.Visible(changes) {
			plan += fmt.Sprintf("%s %s %s\n%s%s", c.Kind, c.Name, c.Summary, c.Before, c.After)
		}
		if len(changes) > 0 {
			a.must(step.Action.Apply(a.Context(), changes))
		}
	}
	a.Log(plan)
	for _, text := range texts {
		if !strings.Contains(plan, text) {
			a.Errorf("the plan lacks %q", text)
		}
	}
	for _, step := range steps() {
		if changes, err := step.Action.Check(a.Context()); len(changes) > 0 || err != nil {
			a.Errorf("%s is not quiet in a second run: %v, %v", step.Name, changes, err)
		}
	}
	return plan
}

func (a bareAPI) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a bareAPI) want(path string, texts ...string) {
	a.Helper()
	body, _ := a.client.Discovery().RESTClient().Get().AbsPath(path).DoRaw(a.Context())
	for _, text := range texts {
		if !strings.Contains(string(body), text) {
			a.Errorf("%s lacks %s: %.600s", path, text, body)
		}
	}
}

func (a bareAPI) edit(path, patch string) {
	a.Helper()
	a.must(a.client.Discovery().RESTClient().Patch(types.MergePatchType).AbsPath(path).Param("fieldManager", "user").Body([]byte(patch)).Do(a.Context()).Error())
}

// leavePending makes a revision look as if its run had been killed. Helm also reads one that is not compressed.
func (a bareAPI) leavePending(namespace, name string) {
	secrets := a.client.CoreV1().Secrets(namespace)
	revision, err := secrets.Get(a.Context(), name, metav1.GetOptions{})
	a.must(err)
	unpack := exec.Command("sh", "-c", "base64 -d | gunzip")
	unpack.Stdin = strings.NewReader(string(revision.Data["release"]))
	release, err := unpack.Output()
	a.must(err)
	pending := strings.Replace(string(release), `"status":"deployed"`, `"status":"pending-upgrade"`, 1)
	revision.Data["release"], revision.Labels["status"] = []byte(base64.StdEncoding.EncodeToString([]byte(pending))), "pending-upgrade"
	_, err = secrets.Update(a.Context(), revision, metav1.UpdateOptions{})
	a.must(err)
}

// startBareAPI uses one certificate as the CA's, the server's and the administrator's.
// With controllers, it starts a controller manager that runs those.
func startBareAPI(t *testing.T, controllers ...string) *kube.Client {
	must, folder := bareAPI{T: t}.must, t.TempDir()
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}}, DNSNames: []string{"kubernetes"},
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	must(err)
	marshalled, err := x509.MarshalECPrivateKey(private)
	must(err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	key := pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: marshalled})
	must(os.WriteFile(folder+"/crt", certificate, 0o600))
	must(os.WriteFile(folder+"/key", key, 0o600))

	port := func() int {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(err)
		defer listener.Close()
		return listener.Addr().(*net.TCPAddr).Port
	}
	start := func(program, flags string, args ...any) {
		path := filepath.Join(cmp.Or(os.Getenv("LAB_CACHE"), "/var/cache/installer-lab"), "parts", program)
		cmd := exec.Command(path, strings.Fields(fmt.Sprintf(flags, args...))...)
		cmd.Dir = folder
		must(cmd.Start())
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	}
	etcd, api := fmt.Sprint("http://127.0.0.1:", port()), port()
	start("etcd-3.5/etcd", "--unsafe-no-fsync --listen-client-urls=%s --advertise-client-urls=%[1]s --listen-peer-urls=http://127.0.0.1:%d", etcd, port())
	start("k8s-1.31.4/bin/kube-apiserver", "--etcd-servers=%s --bind-address=127.0.0.1 --advertise-address=127.0.0.1 "+
		"--endpoint-reconciler-type=none --secure-port=%d "+
		"--tls-cert-file=crt --tls-private-key-file=key --client-ca-file=crt --allow-privileged --service-cluster-ip-range=172.30.0.0/16 "+
		"--service-account-issuer=https://kubernetes --service-account-key-file=key --service-account-signing-key-file=key", etcd, api)

	encode := base64.StdEncoding.EncodeToString
	client, err := kube.Connect(fmt.Appendf(nil, `{current-context: x, contexts: [{name: x, context: {cluster: x, user: x}}],
clusters: [{name: x, cluster: {certificate-authority-data: %s}}],
users: [{name: x, user: {client-certificate-data: %[1]s, client-key-data: %s}}]}`, encode(certificate), encode(key)),
		func(ctx context.Context) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint("127.0.0.1:", api))
		})
	must(err)
	must(engine.Await(t.Context(), "the API server", 3*time.Minute, func(ctx context.Context) error {
		return client.Discovery().RESTClient().Get().AbsPath("readyz").Do(ctx).Error()
	}))
	if len(controllers) > 0 {
		must(os.WriteFile(folder+"/kubeconfig", fmt.Appendf(nil,
			`{current-context: x, contexts: [{name: x, context: {cluster: x, user: x}}],
clusters: [{name: x, cluster: {server: 'https://127.0.0.1:%d', tls-server-name: kubernetes,
certificate-authority: crt}}],
users: [{name: x, user: {client-certificate: crt, client-key: key}}]}`, api), 0o600))
		start("k8s-1.31.4/bin/kube-controller-manager", "--kubeconfig=kubeconfig --secure-port=0 --leader-elect=false "+
			"--kube-api-qps=500 --kube-api-burst=500 --controllers=%s", strings.Join(controllers, ","))
	}
	return client
}

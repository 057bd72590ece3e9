package capi

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"installer/enrichment"
	"installer/internal/diag"
	"installer/internal/host/hosttest"
	"installer/internal/overlay"
)

const (
	head   = "cluster_name: demo\nnode_defaults: {password: hunter2}\nnodes:\n  - {name: cp1, internal_address: 10.0.0.1, roles: [control-plane]}\n"
	worker = "  - {name: w1, internal_address: 10.0.1.1, roles: [worker]}\n"
	planes = "  - {name: cp2, internal_address: 10.0.0.2, roles: [control-plane], labels: {shelf: b}}\n  - {name: cp3, internal_address: 10.0.0.3, roles: " +
		"[control-plane]}\n"
)

func try(t *testing.T, api, text string) (Result, error) {
	t.Helper()
	return exportFile(t, api, head+text)
}

func exportFile(t *testing.T, api, text string) (Result, error) {
	t.Helper()
	loaded, err := enrichment.Parse(filepath.Join(t.TempDir(), "cluster.yaml"), []byte(text), enrichment.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return Export(loaded.Cluster, Options{API: api, ControlPlanes: Reference{"infra.example.com", "v1", "Template", "planes"}})
}

func export(t *testing.T, api, text string) Result {
	t.Helper()
	result, err := try(t, api, text)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// at returns the value at a dotted path of the nth object, as fmt prints it.
func (r Result) at(n int, path string) string {
	return fmt.Sprint(overlay.Get[any](overlay.Copy(r.Objects[n]), strings.Split(path, ".")...))
}

func (r Result) said() string { return strings.Join(r.Notes, "\n") }

func TestBothVersions(t *testing.T) {
	const text = worker + "cloud_provider: external\nrollout: {max_unavailable: 2, drain_timeout: 90s}\n" +
		"services: {kubeadm: {kubernetesVersion: v1.32.3, certificateValidityPeriod: 49h}, kubeadm_flags: {skipPhases: [addon/kube-proxy, post-upgrade]}}"
	old, current := export(t, V1beta1, text), export(t, V1beta2, text)
	const config = "spec.kubeadmConfigSpec."
	for got, want := range map[string]string{
		old.at(1, "spec.machineTemplate.infrastructureRef"):                         "map[apiVersion:infra.example.com/v1 kind:Template name:planes]",
		old.at(1, "spec.machineTemplate.nodeDrainTimeout"):                          "1m30s",
		old.at(1, config+"clusterConfiguration.apiServer.extraArgs.cloud-provider"): "external",
		old.at(2, "spec.strategy.rollingUpdate.maxUnavailable"):                     "2",
		current.at(0, "spec.controlPlaneEndpoint"):                                  "map[host:demo port:6443]",
		current.at(1, "spec.machineTemplate.spec"): "map[deletion:map[nodeDrainTimeoutSeconds:90] " +
			"infrastructureRef:map[apiGroup:infra.example.com kind:Template name:planes]]",
		current.at(1, "metadata.annotations"): "map[controlplane.cluster.x-k8s.io/skip-kube-proxy:true " +
			"helm.sh/resource-policy:keep]",
		current.at(1, config+"initConfiguration.skipPhases"):                                    "[addon/kube-proxy]",
		current.at(1, config+"joinConfiguration.skipPhases"):                                    "<nil>",
		current.at(1, config+"clusterConfiguration.featureGates"):                               "map[ControlPlaneKubeletLocalMode:true]",
		current.at(1, config+"clusterConfiguration.certificateValidityPeriodDays"):              "3",
		current.at(3, "spec.template.spec.joinConfiguration.nodeRegistration.kubeletExtraArgs"): "[map[name:cloud-provider value:external]]",
	} {
		hosttest.WantEqual(t, got, want)
	}
	hosttest.WantText(t, current.said(), "phase post-upgrade", "rounded up to 3 days", "!holds a secret")
	hosttest.WantText(t, overlay.Text(current.Objects), "!hunter2")
	later := export(t, V1beta1, strings.Replace(text, "v1.32.3", "v1.33.4", 1))
	hosttest.WantEqual(t, later.at(1, config+"clusterConfiguration.apiServer.extraArgs.cloud-provider"), "<nil>")
}

func TestTheUsersFilesAndCommandsComeFirst(t *testing.T) {
	large := filepath.Join(t.TempDir(), "large")
	if err := os.WriteFile(large, []byte(strings.Repeat("line\n", 3000)), 0o600); err != nil {
		t.Fatal(err)
	}
	r := export(t, V1beta2, `
hooks: {pre_kubeadm: ["echo 'a: b' # c"], post_kubeadm: ["{% raw %}echo ${#PATH}{% endraw %}"]}
files:
  - {path: /a, content: "plain\n"}
  - {path: /b, content: " indented\n", permissions: 0600}
  - {path: /c, source: `+large+`}
services: {ntp: {chrony: {servers: [time.example.com]}}, encryption_at_rest: true, kubeadm_kube-proxy: {mode: ipvs}}`)
	files, commands := r.at(1, "spec.kubeadmConfigSpec.files"), r.at(1, "spec.kubeadmConfigSpec.preKubeadmCommands")
	if want := "[map[content:plain\n owner:root:root path:/a permissions:0644] map[content:" + base64.StdEncoding.EncodeToString([]byte(" indented\n")) +
		" encoding:base64 owner:root:root path:/b permissions:0600] map[contentFrom:"; !strings.HasPrefix(files, want) {
		t.Errorf("the files are %s", files)
	}
	hosttest.WantText(t, files, "audit-policy.yaml", "name:demo-encryption", "mode: ipvs", "maxPods: 110", "kernel.panic = 10")
	if !strings.HasPrefix(commands, "[echo 'a: b' # c modprobe") || !strings.HasSuffix(commands, ">> /run/kubeadm/kubeadm.yaml]") {
		t.Errorf("the commands are %s", commands)
	}
	hosttest.WantEqual(t, r.at(1, "spec.kubeadmConfigSpec.postKubeadmCommands"), "[{% raw %}echo ${#PATH}{% endraw %}]")
	hosttest.WantEqual(t, strings.Count(r.at(2, "stringData"), "line\n"), 3000)
	hosttest.WantText(t, r.said(), "secret: the content of /b", "not exported: services.ntp", "Secret demo-encryption", "!of /a")
}

func TestNodesThatDiffer(t *testing.T) {
	r := export(t, V1beta2, planes+worker+`  - {name: w2, internal_address: 10.0.1.2, roles: [worker], labels: {gpu: "yes"}, taints: ["gpu:NoSchedule"]}
  - {name: w3, internal_address: 10.0.1.3, roles: [worker]}
services:
  kubeadm: {apiServer: {extraArgs: {oidc-ca-file: /etc/kubernetes/pki/oidc.crt}}}
  kubeadm_patches:
    scheduler: [{nodes: [cp1], patch: {v: 5}}, {nodes: [cp1, cp2, cp3], patch: {v: 3}}]
    kubelet: [{nodes: [w2], patch: {maxPods: 50}}]`)
	hosttest.WantEqual(t, r.at(2, "spec.replicas")+r.at(4, "spec.replicas")+r.at(4, "metadata.name"), "21demo-workers-2")
	hosttest.WantText(t, r.at(1, "spec"), "--v=3", "!--v=5", "!shelf")
	hosttest.WantText(t, r.at(3, "spec"), "maxPods: 110", "!gpu")
	hosttest.WantText(t, r.at(5, "spec"), "maxPods: 50", "value:gpu=yes", "effect:NoSchedule key:gpu", "!node-role")
	hosttest.WantText(t, r.said(), "the label shelf", "kubeadm_patches.scheduler[0]", "--oidc-ca-file names", "!audit")
}

func TestRefusals(t *testing.T) {
	const second = "  - {name: cp2, internal_address: 10.0.0.2, roles: [control-plane]}\n"
	kubeadm := func(fields string) string { return "services: {kubeadm: {" + fields + "}}" }
	for text, want := range map[string]string{
		second: "must be odd",
		kubeadm("etcd: {external: {endpoints: ['http://e:2379']}}"):                     "needs all of caFile",
		kubeadm("dns: {imageTag: latest}"):                                              "must be a version",
		kubeadm("etcd: {local: {imageTag: '3.5@sha256:0'}}"):                            "may have only letters",
		kubeadm("certificateValidityPeriod: 87600h"):                                    "at most 1095",
		kubeadm("certificateValidityPeriod: 48h, caCertificateValidityPeriod: 24h"):     "at most the CA's",
		kubeadm("clusterName: Production"):                                              "choose one with --name",
		kubeadm("scheduler: {extraArgs: {vmodule: " + strings.Repeat("x", 1025) + "}}"): "has 1025 characters",
		"hooks: {pre_kubeadm: [" + strings.Repeat("x", 10241) + "]}":                    "preKubeadmCommands[0]",
		"files: [{path: " + kubeProxyPath + ", content: x}]":                            "must be unique",
		"files: [{path: /a, source: absent}]":                                           "no such file",
	} {
		for _, api := range []string{V1beta1, V1beta2} {
			_, err := try(t, api, text)
			hosttest.WantError(t, err, want)
			hosttest.WantEqual(t, diag.IsRefusal(err), true)
		}
	}
	even := export(t, V1beta2, second+kubeadm("etcd: {external: {endpoints: ['https://e:2379'], caFile: /a, certFile: /b, keyFile: /c}}"))
	hosttest.WantText(t, even.said(), "demo-apiserver-etcd-client")
}

func TestParseReference(t *testing.T) {
	for text, valid := range map[string]bool{"a.io/v1beta1/Kind/n": true, "a.io/Kind/n": false, "/v1/Kind/n": false, "a.io/v1/Kind/N": false,
		"a.io/v1//n": false} {
		if _, err := ParseReference(text); (err == nil) != valid {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestChangedWorkersGetANewTemplate(t *testing.T) {
	name := func(text string) string {
		r := export(t, V1beta2, worker+text)
		hosttest.WantEqual(t, r.at(2, "spec.template.spec.bootstrap.configRef.name"), r.at(3, "metadata.name"))
		return r.at(3, "metadata.name")
	}
	first := name("")
	hosttest.WantEqual(t, name("  - {name: w2, internal_address: 10.0.1.2, roles: [worker]}\n"), first)
	hosttest.WantEqual(t, name("services: {kubeadm_kubelet: {maxPods: 50}}") == first, false)
}

func TestWhatWouldStopCloudInit(t *testing.T) {
	r := export(t, V1beta2, `
hooks: {pre_kubeadm: ["test -f /a || exit 0", "echo exit; crictl exec x y"]}
files: [{path: /a b, content: "", owner: "1000:1000"}, {path: /c, content: "", owner: etcd}]
services: {kubeadm: {scheduler: {extraArgs: {vmodule: "{% raw %}a{#{% endraw %}"}}}}`)
	hosttest.WantText(t, r.at(1, "spec.kubeadmConfigSpec.files"), "owner:root:root path:/a b ", "owner:etcd path:/c ")
	hosttest.WantText(t, r.at(1, "spec.kubeadmConfigSpec.preKubeadmCommands"), "x y chown -- 1000:1000 '/a b' modprobe")
	hosttest.WantText(t, r.said(), "pre_kubeadm[0] may end the shell", "!pre_kubeadm[1]", "/c belongs to etcd", "!/a b", "services.kubeadm has {{")
}

func TestNothingIsLeftOutSilently(t *testing.T) {
	r := export(t, V1beta2, `
values: {token: s3cr3t-t0ken}
proxy: {http: "http://me:proxy-word@proxy.example.com:3128"}
registry: {endpoints: ["https://r.example.com"], mirror_registry: r.example.com, credentials: [{username: me, password: pull-word}]}
rbac: {accounts: [{name: a, role: view}], pss: {pod-security: enabled}}
plugins: {metrics-server: {install: true}}
services:
  packages: {install: [jq]}
  resolv.conf: {nameservers: [10.0.0.53]}
  audit: {rules: ["-w /etc -k etc"]}
  coredns: {add_etc_hosts_generated: true}
  kubeadm:
    networking: {podSubnet: "10.128.0.0/14,fd02::/48"}
    apiServer: {extraArgs: {oidc-ca-file: /etc/ssl/certs/oidc.pem, kubelet-certificate-authority: /etc/kubernetes/pki/kubelets.crt}}
  kubeadm_patches: {scheduler: [{groups: [control-plane], patch: {vmodule: "{{ values.token }}"}}]}`)
	for _, key := range []string{"proxy", "registry", "rbac.accounts", "plugins", "services.packages", "services.audit.rules", "services.coredns"} {
		hosttest.WantText(t, r.said()+"\n", "not exported: "+key+"\n")
	}
	hosttest.WantText(t, r.said(), "resolv.conf", "--node-ip", "still come from r.example.com", "names /etc/ssl/certs/oidc.pem", "pki/kubelets.crt",
		"secret: the content of /etc/kubernetes/patches/kube-scheduler", "!rbac.pss")
	hosttest.WantText(t, r.said()+overlay.Text(r.Objects), "!proxy-word", "!pull-word")
}

func TestMetricsPutNoHostsAddressInATemplate(t *testing.T) {
	result := export(t, V1beta2, "services: {metrics: true, kubeadm_patches: {scheduler: [{patch: {v: 4}}]}}")
	hosttest.WantText(t, result.at(1, "spec.kubeadmConfigSpec.files"), "--v=4", "!10.0.0.1")
	hosttest.WantText(t, result.said(), "not exported: services.metrics", "!kubeadm_patches")
}

func TestARepeatedFlagIsNamedOnceAndPatched(t *testing.T) {
	for _, api := range []string{V1beta1, V1beta2} {
		r := export(t, api, "services: {kubeadm: {apiServer: {extraArgs: {api-audiences: [first, second]}}}}")
		hosttest.WantText(t, r.at(1, "spec.kubeadmConfigSpec.clusterConfiguration.apiServer.extraArgs"), "first", "!second")
		hosttest.WantText(t, r.at(1, "spec.kubeadmConfigSpec.files"), "--api-audiences=second", "!=first")
	}
}

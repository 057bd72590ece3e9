package enrichment

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"installer/internal/catalog"
	"installer/internal/inventory"
)

const busy = pooled + `cloud_provider: external
vrrp_ips: [10.0.0.250]
registry: {address: r.example.com, docker_port: 5000, webserver: true}
node_defaults: {keyfile: key, labels: {a: b}}
pools:
  gpu:
    labels: {c: d}
    services: {kubeadm_kubelet: {maxPods: 9, cgroupDriver: cgroupfs}, modprobe: {debian: [a, '<<': merge]}, packages: {install: [a]}}
services:
  thirdparties: {/opt/x: {source: 'http://a/x', group: worker, mode: 644}}
  modprobe: {debian: [nfs, '<<': merge]}
  sysctl: {vm.swappiness: 1}
`

func TestStagesFollowWhatTheyNeed(t *testing.T) {
	var earlier []string
	for _, s := range new(enricher).newStages() {
		for _, need := range s.needs {
			if !slices.Contains(earlier, need) {
				t.Errorf("%q needs %q, which does not come before it", s.name, need)
			}
		}
		earlier = append(earlier, s.name)
	}
}

// A template can start any stage early, so each must give the same values with nothing but its needs behind it.
func TestAnyStageCanRunFirst(t *testing.T) {
	enriched := func(first int) string {
		e := newEnricher([]inventory.Source{{Name: "/c.yaml", Text: busy}}, Options{})
		e.run(e.stages[first])
		e.enrich()
		return fmt.Sprint(e.root.Value())
	}
	want := enriched(0)
	for i, s := range new(enricher).newStages() {
		if got := enriched(i); got != want {
			t.Errorf("with %q first:\n%s\nwant\n%s", s.name, got, want)
		}
	}
}

func TestStagesAreIdempotent(t *testing.T) {
	e := newEnricher([]inventory.Source{{Name: "/c.yaml", Text: busy}}, Options{})
	e.enrich()
	want, _ := e.root.YAML()
	for _, s := range e.stages {
		s.apply()
		if got, _ := e.root.YAML(); string(got) != string(want) {
			t.Fatalf("%q changes an enriched inventory into\n%s", s.name, got)
		}
	}
}

func TestVersionRules(t *testing.T) {
	for _, minor := range catalog.Minors() {
		gate, provider := "unset", "unset"
		if minor >= 31 && minor <= 35 {
			gate = "true"
		}
		if minor < 33 {
			provider = `"external"`
		}
		expect(t, fmt.Sprintf("%scloud_provider: external\nservices: {kubeadm: {kubernetesVersion: v%s.0-rc.1, featureGates: {RootlessControlPlane: true}}}",
			base, minor),
			"services.kubeadm.featureGates.ControlPlaneKubeletLocalMode", gate, "services.kubeadm.featureGates.RootlessControlPlane", "true",
			"services.kubeadm.apiServer.extraArgs.cloud-provider", provider, "services.kubeadm.controllerManager.extraArgs.cloud-provider", `"external"`)
	}
	expect(t, base+"cloud_provider: external\nservices: {kubeadm: {kubernetesVersion: 1.31.4, featureGates: {ControlPlaneKubeletLocalMode: false}, apiServer: "+
		"{extraArgs: {cloud-provider: ''}}}}",
		"services.kubeadm.featureGates", "false", "services.kubeadm.apiServer.extraArgs.cloud-provider", `""`, "services.kubeadm.kubernetesVersion", `"v1.31.4"`)
}

func TestNodeDefaults(t *testing.T) {
	expect(t, `cluster_name: k
node_defaults: {labels: {zone: a}, connection_timeout: 3}
nodes:
  - {internal_address: 10.0.0.1, roles: [worker]}
  - {internal_address: 10.0.0.2, roles: [control-plane]}
  - {internal_address: 10.0.0.3, roles: [worker], labels: {own: b}, connection_timeout: 4}
`, "nodes.worker-1.labels", `"a" "worker"`, "nodes.control-plane-1.labels", `"a"`, "nodes.worker-2.labels", `"b" "worker"`,
		"nodes[0].connection_timeout", "3", "nodes[2].connection_timeout", "4", "control_plain", `"10.0.0.2" "10.0.0.2"`)
}

func TestEndpoint(t *testing.T) {
	expect(t, base, "control_plain", `"10.0.0.1" "198.51.100.1"`, "public_cluster_ip", `"198.51.100.1"`,
		"services.kubeadm.apiServer.certSANs", `"lb" "10.0.0.1" "198.51.100.1" "cp" "10.0.0.2" "k8s.example.com"`,
		"services.etc_hosts.10.0.0.1", `"k8s.example.com" "control-plain" "lb.k8s.example.com" "lb"`,
		"services.etc_hosts.198.51.100.1", `"lb-external.k8s.example.com" "lb-external"`)
	expect(t, base+"vrrp_ips: [{ip: 10.0.0.7, params: {maintenance-type: not bind}}, {ip: 10.0.0.8, interface: eth1, floating_ip: 198.51.100.8}, 10.0.1.0]",
		"control_plain", `"10.0.0.8" "198.51.100.8"`, "vrrp_ips[1].hosts", `"lb" 254 "eth1"`, "vrrp_ips[2].hosts", `"lb" 254 "auto"`, "vrrp_ips[2].router_id", "255")
	expect(t, base+"vrrp_ips: [10.0.0.7, {ip: 10.0.0.8, control_endpoint: true}]", "control_plain.internal", `"10.0.0.8"`)
	expect(t, strings.Replace(base, "name: cp,", "name: cp, control_endpoint: true,", 1)+"vrrp_ips: [10.0.0.7]", "control_plain.internal", `"10.0.0.2"`)
	expect(t, base+"control_plain: {internal: 10.0.0.99}\nservices: {etc_hosts: {10.9.9.9: [w]}}",
		"services.etc_hosts.10.0.0.99", `"k8s.example.com" "control-plain"`, "services.etc_hosts.10.0.0.3", `"w.k8s.example.com"`)
	expect(t, "cluster_name: k\nnodes: [{internal_address: 'fd00::1', roles: [control-plane]}]",
		"services.kubeadm.networking.podSubnet", `"fd02::/48"`, "services.sysctl.net.ipv6.conf.all.forwarding.value", `"1"`)
}

func TestRegistry(t *testing.T) {
	const config = "services.cri.containerdConfig."
	expect(t, base+"registry: {address: r.example.com, docker_port: 5000, ssl: true, webserver: true}\nservices: {kubeadm: {kubernetesVersion: v1.30.3}}",
		"services.kubeadm.dns.imageRepository", `"r.example.com:5000/coredns"`, config+criTable, `"r.example.com:5000/pause:3.9"`,
		`services.cri.containerdRegistriesConfig.r.example.com:5000.host."https://r.example.com:5000"`, `"pull" "resolve"`,
		"services.thirdparties./usr/bin/kubelet.source", `"https://r.example.com/kubernetes/kubelet/v1.30.3/bin/linux/${arch}/kubelet"`)
	expect(t, base+"registry: {endpoints: ['http://a'], thirdparties: 'http://b'}\ndownloads: {kubernetes: 'http://c/'}\nservices: {kubeadm: "+
		"{kubernetesVersion: v1.31.4}}",
		"services.kubeadm.imageRepository", `"registry.cluster.local"`, "services.thirdparties./usr/bin/kubeadm.source",
		`"http://c/v1.31.4/bin/linux/${arch}/kubeadm"`,
		"services.thirdparties./usr/bin/crictl.tar.gz.source", `"http://b/kubernetes-sigs/cri-tools/v1.31.1/crictl-v1.31.1-linux-${arch}.tar.gz"`)
	expect(t, base+`registry: {endpoints: ['http://a']}
services:
  kubeadm_kubelet: {cgroupDriver: cgroupfs}
  cri: {containerdConfig: {plugins: {io.containerd.grpc.v1.cri: {sandbox_image: own, registry: {mirrors: {docker.io: {endpoint: [x]}}}}}}}
`, config+criTable, `"own" "x"`, config+runcTable+".options", "false",
		config+registryTable+`.mirrors."registry.cluster.local"`, `"http://a"`, "services.cri.containerdRegistriesConfig", "unset")
}

func TestSelectors(t *testing.T) {
	expect(t, base+`services:
  thirdparties: {/usr/bin/kubectl: {node: w}, /usr/bin/kubelet: 'http://a/kubelet', /opt/x: 'http://a/x'}
  sysctl: {vm.swappiness: 1, kernel.panic: {value: 10}, net.ipv4.ip_forward: 1, net.bridge.bridge-nf-call-iptables: 1}
  modprobe: {debian: [nfs, '<<': merge, {modulename: z, nodes: [w]}], rhel9: ['<<': replace, nfs]}
`, "services.thirdparties./usr/bin/kubectl.nodes", `"w"`, "services.thirdparties./usr/bin/kubectl.groups", "unset",
		"services.thirdparties./usr/bin/kubelet.mode", `"0755"`, "services.thirdparties./opt/x", `"http://a/x" "root" "control-plane" "worker" "0700"`,
		"services.sysctl.vm.swappiness.groups", `"control-plane" "worker" "balancer"`, "services.sysctl.net.ipv4.ip_forward.groups",
		`"control-plane" "worker" "balancer"`,
		"services.sysctl.kernel.panic", `"10" true "control-plane" "worker"`, "services.sysctl.net.bridge.bridge-nf-call-iptables.groups",
		`"control-plane" "worker"`,
		"services.modprobe.debian[1].modulename", `"overlay"`, "services.modprobe.debian[4]", `"z" "w" true`, "services.modprobe.rhel9[1]", "unset")
}

func TestKernelFollowsKubelet(t *testing.T) {
	const least = "services.kubeadm_kube-proxy.conntrack.min"
	expect(t, base, least, "1000000", "services.sysctl.kernel.pid_max.value", `"452608"`)
	expect(t, base+"services: {sysctl: {net.netfilter.nf_conntrack_max: {install: false}}, kubeadm_kubelet: {protectKernelDefaults: false, podPidsLimit: -1}}",
		least, "unset", "services.sysctl.kernel.panic", "unset", "services.sysctl.kernel.pid_max", "unset")
	expect(t, base+"services: {kubeadm_kube-proxy: {conntrack: {min: 0}}}", least, "0")
}

func TestTemplates(t *testing.T) {
	for template, want := range map[string]string{
		`{{ nodes[-1].name }} {{ nodes[-3].name }}`:                                               "w lb",
		`{{ values.chained }}`:                                                                    "k8s.example.com-1.30",
		`{{ control_plain.internal }} {{ nodes[1]["connect_to"] }}`:                               "10.0.0.1 10.0.0.2",
		`{{ services.kubeadm.kubernetesVersion }}`:                                                "v1.30.14",
		`{{ services.kubeadm.kubernetesVersion | minorversion }}`:                                 "v1.30",
		`{{ services.kubeadm.kubernetesVersion | majorversion }}`:                                 "v1",
		`{{ ("v1.30.2" | versionkey)[0:2] >= (1, 9) }}`:                                           "True",
		`{{ ("v1.30.2" | versionkey) < ("v1.4.0" | versionkey) }}`:                                "False",
		`{{ services.kubeadm.networking.podSubnet.split("/")[1] }}`:                               "14",
		`{{ services.kubeadm_kubelet.maxPods + 1 }}`:                                              "51",
		`{{ nodes | select("has_role", "worker") | list | length }}`:                              "1",
		`{% for n in nodes if n is has_roles(["balancer", "worker"]) %}{{ n.name }},{% endfor %}`: "lb,w,",
		`{{ nodes[0].internal_address | isipv4 }} {{ "::1" | isipv6 }}`:                           "True True",
		`{{ "a b&" | url_quote }} {{ "YQ==" | b64decode }}`:                                       "a+b%26 a",
		`{{ "on" | is_true }} {{ true | is_false }}`:                                              "True False",
		`{{ values.map | toyaml | trim }}`:                                                        "a: 1",
		`{{ env.UNSET | default("d") }} {{ values.no is defined }}`:                               "d False",
		`{{ values.get("v") }} {{ "map" in values }}`:                                             "1.30 True",
		`{% for i in range(1, 3) %}{{ i }}{% endfor %}`:                                           "12",
		`{% raw %}{{ .Name }}{% endraw %} {{ env.BRACES }}`:                                       "{{ .Name }} a{{b}}",
	} {
		loaded := expect(t, base+`values: {v: 1.30, chained: '{{ cluster_name }}-{{ values.v }}', map: {a: 1}}
services:
  kubeadm: {kubernetesVersion: '{{ values.v }}', scheduler: {extraArgs: {vmodule: '`+template+`'}}}
  kubeadm_kubelet: {maxPods: '{{ env.N }}'}
`)
		if got := loaded.root.Get("services", "kubeadm", "scheduler", "extraArgs", "vmodule").Text; got != want {
			t.Errorf("%s gives %q, want %q", template, got, want)
		}
	}
	const blank = `'{% if false %}x{% endif %}'`
	expect(t, base+"vrrp_ips: ["+blank+"]\nnode_defaults: {labels: {first: '{{ nodes[0].connect_to }}', count: '{{ nodes | length }}'}}\n"+
		"services: {modprobe: {debian: ["+blank+", '<<': merge, nfs]}, sysctl: {kernel.panic: "+blank+"}, "+
		"kubeadm_kubelet: {tlsCipherSuites: [TLS_AES_128_GCM_SHA256, "+blank+"]}}",
		"vrrp_ips", "[]", "nodes.cp.labels", `"198.51.100.1" "3"`, "services.modprobe.debian[3].modulename", `"nfs"`, "services.sysctl.kernel.panic.install",
		"false", "services.kubeadm_kubelet.tlsCipherSuites", `"TLS_AES_128_GCM_SHA256"`)
}

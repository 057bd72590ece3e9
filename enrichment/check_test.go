package enrichment

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"installer/internal/diag"
)

func problems(text string) diag.List {
	loaded, err := parse(text)
	var list diag.List
	if !errors.As(err, &list) {
		return loaded.Warnings
	}
	return list
}

func changed(old, replacement string) string { return strings.Replace(base, old, replacement, 1) }

func kubeadm(version, rest string) string {
	return base + "services:\n  kubeadm:\n    kubernetesVersion: " + version + "\n    " + rest
}

// slips pairs a file that has one fault with the start of its only diagnostic.
func slips() [][2]string {
	return [][2]string{
		{"- a", "1:1: this is not an inventory"},
		{changed("cluster_name: k8s.example.com\n", ""), `1:1: the key "cluster_name" is missing`},
		{"cluster_name: k", `1:1: the key "nodes" is missing`},
		{changed("[worker]", "[wroker]"), `5:51: nodes[2].roles[0]: unknown role "wroker"; did you mean "worker"?`},
		{changed("control-plane", "master"), `4:52: nodes[1].roles[0]: the role "master" is outdated; write "control-plane"`},
		{changed("[worker]", "worker"), "5:50: nodes[2].roles: expected a list"},
		{changed("control-plane", "worker"), "2:1: nodes: no node has the role control-plane"},
		{changed("w, internal_address", "w, internal_addrses"), `5:15: nodes[2].internal_addrses: unknown key "internal_addrses"; did you mean "internal_address"?`},
		{changed("name: cp", "name: Cp_1"),
			`4:12: nodes[1].name: expected a DNS name of lower-case letters, digits, dashes and dots, found "Cp_1"; did you mean "cp-1"?`},
		{changed("name: w", "name: cp"), "5:12: nodes[2].name: duplicate name cp, already used by nodes[1].name on line 4"},
		{changed("10.0.0.3", "10.0.0.2"), "5:33: nodes[2].internal_address: duplicate address 10.0.0.2"},
		{changed("name: w,", "name: w, address: 198.51.100.1,"), "5:24: nodes[2].address: duplicate SSH address"},
		{changed("10.0.0.2", "10.0.0.256"), `4:34: nodes[1].internal_address: "10.0.0.256" is not an IP address`},
		{changed("10.0.0.2", "10.0.0.02"), `4:34: nodes[1].internal_address: "10.0.0.02" is not an IP address: remove the leading zeros`},
		{changed("10.0.0.1", "10.0.0.1/24"), "3:34: nodes[0].internal_address: expected an IP address, with no prefix length"},
		{changed("10.0.0.2", "0.0.0.0"), "4:34: nodes[1].internal_address: 0.0.0.0 is not an address that other nodes can reach"},
		{changed("10.0.0.2", "'fd00::2'"), "4:34: nodes[1].internal_address: fd00::2 and the first node's 10.0.0.1 are of different IP families"},
		{changed("10.0.0.2", "10.128.0.2"), "4:34: nodes[1].internal_address: 10.128.0.2 lies in the default podSubnet"},
		{changed("[control-plane]", "[control-plane, balancer]"), "4:44: nodes[1].roles: a balancer with another role listens only on a VIP"},
		{changed("name: lb,", "name: lb, labels: {a: b},"), "3:16: nodes[0].labels: a node that is only a balancer"},
		{changed("[balancer]", "[control-plane]"), "2:1: nodes: warning: with no balancer"},
		{changed("[worker]", "[balancer]"), "2:1: nodes: warning: with no vrrp_ips"},
		{base + "vrrp_ips: [10.0.0.9]", "3:53: nodes[0].address: warning: the kubeconfig will reach the API through this node alone"},
		{base + "control_plain: {internal: 10.0.0.9}", "3:53: nodes[0].address: warning: the kubeconfig"},
		{base + "services: {sysctl: {kernel.panic: 5}}", "6:35: services.sysctl.kernel.panic: with protectKernelDefaults, the kubelet starts only if this is 10"},
		{base + "services: {modprobe: {debian: [nfs]}}",
			"6:23: services.modprobe.debian: warning: this list replaces the default one and drops br_netfilter and nf_conntrack"},
		{base + "services: {cri: {containerdConfig: {grpc: {address: /run/c.sock}}}}",
			"6:53: services.cri.containerdConfig.grpc.address: the kubelet, kubeadm and crictl are given"},
		{base + "services: {kubeadm_flags: {skipPhases: [etcd/local, preflight, addon]}}",
			"6:41: services.kubeadm_flags.skipPhases[0]: a node cannot be installed without"},
		{base + "services: {thirdparties: {/usr/bin/kubelet: {groups: [worker]}}}",
			"6:27: services.thirdparties./usr/bin/kubelet: every control plane and worker needs this file, and its groups and nodes leave out cp"},
		{base + "services: {thirdparties: {/opt/x: {unpack: /opt, source: 'http://a/x.zip?b'}}}", "6:44: services.thirdparties./opt/x.unpack: only tar"},
		{base + "services: {kubeadm_kubelet: {address: 127.0.0.1}}", "6:39: services.kubeadm_kubelet.address: the API server could not reach"},
		{base + "kubeadm: {}", `6:1: kubeadm: unknown key "kubeadm" here; check the indentation, as it belongs under services`},
		{base + "plugins: {mine: {install: true}}", "6:11: plugins.mine: this is not a built-in plugin"},
		{base + "node_defaults: {connection_port: 70000}", "6:34: node_defaults.connection_port: must be at most 65535"},
		{base + "node_defaults: {username: }", "6:27: node_defaults.username: has no value"},
		{base + "node_defaults: {gateway: jump}", `6:26: node_defaults.gateway: gateway_nodes has no gateway named "jump"`},
		{base + "node_defaults: {labels: {a: b c}}", "6:29: node_defaults.labels.a: a label's value is"},
		{base + "node_defaults: {taints: ['a=b']}", "6:26: node_defaults.taints[0]: expected a taint"},
		{base + "node_defaults: {password: '********'}", "6:27: node_defaults.password: warning: this is the mask"},
		{base + "vrrp_ips: [10.0.0.3]", "6:12: vrrp_ips[0]: duplicate address 10.0.0.3"},
		{base + "vrrp_ips: [10.0.0.9, 10.0.1.9]", "6:22: vrrp_ips[1].router_id: the default router id 9 is already used"},
		{base + "registry: {endpoints: ['http://a'], ssl: true}", "6:37: registry.ssl: does not go with endpoints"},
		{base + "registry: {endpoints: ['a:5000']}", "6:24: registry.endpoints[0]: expected a URL"},
		{base + "rollout: {drain_timeout: 600}", "6:26: rollout.drain_timeout: expected a duration with a unit"},
		{base + "services: {sysctl: {vm.x: {value: 1, nodes: [cp1]}}}",
			`6:46: services.sysctl.vm.x.nodes[0]: warning: no node is named "cp1", so the name picks none; did you mean "cp"?`},
		{base + `services: {sysctl: {vm.x: "1\nvm.y = 2"}}`, "6:27: services.sysctl.vm.x: must be one line"},
		{base + "services: {thirdparties: {bin/x: 'http://a'}}", "6:27: services.thirdparties.bin/x: expected a file's absolute path"},
		{base + "services: {loadbalancer: {haproxy: {defaults: {timeout_client: 1m30s}}}}",
			"6:64: services.loadbalancer.haproxy.defaults.timeout_client: expected a whole number and one unit"},
		{base + "services: {kubeadm_kubelet: {maxpods: 5}}",
			`6:30: services.kubeadm_kubelet.maxpods: warning: not a field that this installer knows, so it is passed on unchecked; did you mean "maxPods"?`},
		{base + "services: {kubeadm_kubelet: {kubeAPIQPS: many}}", "6:42: services.kubeadm_kubelet.kubeAPIQPS: expected a whole number"},
		{base + "services: {kubeadm_kubelet: {featureGates: {KMSv2: true}}}",
			"6:45: services.kubeadm_kubelet.featureGates.KMSv2: the feature gate KMSv2 is gone in 1.32"},
		{base + "services: {kubeadm_flags: {skipPhases: [addon/kubeproxy]}}",
			`6:41: services.kubeadm_flags.skipPhases[0]: unknown phase "addon/kubeproxy"; did you mean "addon/kube-proxy"?`},
		{base + "services: {kubeadm_patches: {scheduler: [{patch: {secure-port: 10257}}]}}",
			"6:64: services.kubeadm_patches.scheduler[0].patch.secure-port: port 10257 is already that of kube-controller-manager"},
		{base + "services: {kubeadm_patches: {etcd: [{nodes: [w], patch: {name: b}}]}}", "6:46: services.kubeadm_patches.etcd[0].nodes[0]: etcd does not run on w"},
		{base + "services: {cri: {containerdRegistriesConfig: {r: {'host.http://a': {a: b}}}}}",
			"6:51: services.cri.containerdRegistriesConfig.r.host.http://a: not a TOML name"},
		{kubeadm("1.3", ""), "8:24: services.kubeadm.kubernetesVersion: version 1.3 is not supported"},
		{kubeadm("1.30", "featureGates: {ControlPlaneKubeletLocalMode: true}"),
			"9:20: services.kubeadm.featureGates.ControlPlaneKubeletLocalMode: kubeadm knows this gate from 1.31"},
		{kubeadm("1.36", "featureGates: {ControlPlaneKubeletLocalMode: true}"),
			"9:20: services.kubeadm.featureGates.ControlPlaneKubeletLocalMode: kubeadm removed this gate in 1.36"},
		{kubeadm("1.35", "featureGates: {ControlPlaneKubeletLocalMode: false}"),
			"9:50: services.kubeadm.featureGates.ControlPlaneKubeletLocalMode: warning: the gate is locked on in Kubernetes 1.35, so false has no effect"},
		{kubeadm("1.30", "proxy: {disabled: true}"), "9:5: services.kubeadm.proxy: kubeadm has this field from 1.31"},
		{kubeadm("1.33", "encryptionAlgorithm: ECDSA-P384"), "9:5: services.kubeadm.encryptionAlgorithm: kubeadm has ECDSA-P384 from 1.34"},
		{kubeadm("v1.33.0-rc.1", "apiServer: {extraArgs: {cloud-provider: external}}"),
			"9:29: services.kubeadm.apiServer.extraArgs.cloud-provider: kube-apiserver lost the flag --cloud-provider in 1.33"},
		{kubeadm("1.31", "apiServer: {extraArgs: {enable-admission-plugins: 'A,PersistentVolumeLabel'}}"),
			"9:55: services.kubeadm.apiServer.extraArgs.enable-admission-plugins: Kubernetes removed PersistentVolumeLabel in 1.31"},
		{kubeadm("1.32", "scheduler: {extraArgs: {feature-gates: 'A=true,KMSv2=true'}}"),
			"9:44: services.kubeadm.scheduler.extraArgs.feature-gates: the feature gate KMSv2 is gone in 1.32"},
		{kubeadm("1.34", "etcd: {external: {endpoints: ['http://e:2379'], httpEndpoints: ['http://e:2381']}}"),
			"9:53: services.kubeadm.etcd.external.httpEndpoints: kubeadm has this field from 1.35"},
		{kubeadm("1.35", "scheduler: {extraArgs: {feature-gates: DynamicResourceAllocation=false}}"),
			"9:44: services.kubeadm.scheduler.extraArgs.feature-gates: the feature gate DynamicResourceAllocation cannot be false from 1.35"},
		{base + "services: {kubeadm_kubelet: {featureGates: {NodeSwap: false}}}",
			"6:45: services.kubeadm_kubelet.featureGates.NodeSwap: the feature gate NodeSwap cannot be false from 1.34"},
		{kubeadm("1.30", "apiServer: {extraArgs: {enable-admission-plugins: SecurityContextDeny}}"),
			"9:55: services.kubeadm.apiServer.extraArgs.enable-admission-plugins: Kubernetes removed SecurityContextDeny in 1.30"},
		{kubeadm("1.34", "etcd: {local: {extraArgs: {enable-v2: 'false'}}}"),
			"9:32: services.kubeadm.etcd.local.extraArgs.enable-v2: etcd lost the flag --enable-v2 in 3.6"},
		{kubeadm("1.37", "etcd: {local: {extraArgs: {experimental-memory-mlock: b}}}"),
			"9:32: services.kubeadm.etcd.local.extraArgs.experimental-memory-mlock: etcd lost the flag --experimental-memory-mlock in 3.7"},
		{kubeadm("1.36", "etcd: {local: {imageTag: 3.5.32-0}}"), "9:20: services.kubeadm.etcd.local.imageTag: from 1.36 kubeadm passes flags that etcd 3.5 lacks"},
		{kubeadm("1.33", "etcd: {local: {imageTag: v3.7.0}}"), "9:20: services.kubeadm.etcd.local.imageTag: before 1.34 kubeadm passes flags that etcd 3.7 lacks"},
		{kubeadm("1.32", "scheduler: {extraArgs: {--v: 2}}"), "9:29: services.kubeadm.scheduler.extraArgs.--v: expected a flag's name without the leading dashes"},
		{kubeadm("1.32", "controlPlaneEndpoint: k8s.example.com:8443"), "9:27: services.kubeadm.controlPlaneEndpoint: 10.0.0.1 serves the API on port 6443"},
		{kubeadm("1.32", "networking: {serviceSubnet: 10.129.0.0/16}"),
			"9:33: services.kubeadm.networking.serviceSubnet: 10.129.0.0/16 overlaps podSubnet 10.128.0.0/14"},
		{kubeadm("1.32", "networking: {podSubnet: 10.0.0.0/16}"), "9:29: services.kubeadm.networking.podSubnet: 10.0.0.0/16 overlaps the hosts' network"},
		{kubeadm("1.32", "networking: {podSubnet: 10.1.2.3/16}"),
			"9:29: services.kubeadm.networking.podSubnet: 10.1.2.3/16 is an address inside a subnet; did you mean 10.1.0.0/16?"},
		{changed("internal_address: 10.0.0.2", "internal_address:10.0.0.2"), "4:16: nodes[1].internal_address: a colon needs a space after it"},
		{base + `values: {a: '{{ ["x", values.b] | join }}'}`, "6:13: values.a: values.b is not set"},
		{base + `values: {a: '{{ nodes[7].name }}'}`, "6:13: values.a: nodes.7 is not set"},
		{base + `values: {a: '{{ env["NO"] | upper }}'}`, "6:13: values.a: the environment variable NO is not set"},
		{base + `values: {a: '{% if values.b == 1 %}x{% endif %}'}`, "6:13: values.a: values.b is not set"},
		{kubeadm("1.32", "networking: {podSubnet: 10.1.0.0/24}"), "9:29: services.kubeadm.networking.podSubnet: warning: 10.1.0.0/24 has room for 1 of the 2 nodes"},
		{base + "node_defaults: {password: '{{ env.UNSET }}'}", "6:27: node_defaults.password: the environment variable UNSET is not set"},
		{base + "values: {name: a, b: '{{ values.nmae }}', c: '{{ values.b }}'}", `6:22: values.b: values.nmae is not set; did you mean "name"?`},
		{base + "values: {a: '{{ clustername }}'}", `6:13: values.a: clustername is not set; did you mean "cluster_name"?`},
		{base + "values: {a: '{{ values.b }}', b: '{{ values.a }}'}", "6:13: values.a: the template depends on itself: values.a -> values.b -> values.a"},
		{changed("10.0.0.1", "'{{ control_plain.internal }}'"), "3:34: nodes[0].internal_address: "},
		{base + "values: {a: '{{ 1 +'}", "6:13: values.a: the template is malformed"},
		{base + "values: {a: '{% include \"x\" %}'}", "6:13: values.a: the template is malformed"},
		{base + "values: {a: '{{ 1 | nothing }}'}", "6:13: values.a: the template fails"},
		{base + "values: {a: '{{ range(99999999999) }}'}", "6:13: values.a: the template fails"},
		{base + "plugins: {routed: {install: '{{ env.N }}'}}", `6:29: plugins.routed.install: expected true or false, found "50"`},
	}
}

func TestOneSlipGivesOneMessage(t *testing.T) {
	for _, slip := range slips() {
		if got := problems(slip[0]); len(got) != 1 || !strings.HasPrefix(got.Error(), "/site/cluster.yaml:"+slip[1]) {
			t.Errorf("got  %v\nwant %s", got, slip[1])
		}
	}
}

func TestSoundNeighboursOfSlipsPass(t *testing.T) {
	for _, text := range []string{
		changed("198.51.100.1", "10.0.0.1") + "vrrp_ips: [10.0.0.9]",
		base + "vrrp_ips: [{ip: 10.0.0.9, floating_ip: 198.51.100.9}]",
		base + "services: {sysctl: {vm.panic_on_oom: 0, kernel.panic: {value: 5, groups: [balancer]}}}",
		base + "services: {modprobe: {debian: [nfs, '<<': merge]}}",
	} {
		if got := problems(text); len(got) > 0 {
			t.Errorf("%s\n%v", text, got)
		}
	}
	expect(t, changed("198.51.100.1", "10.0.0.1")+"vrrp_ips: [10.0.0.9]", "public_cluster_ip", `"10.0.0.9"`)
}

func TestTokensInURLsAreNotPrinted(t *testing.T) {
	loaded := load(t, base+"values: {key: sesame}\nservices: {thirdparties: {/opt/x: 'https://{{ values.key }}@a/x?sig=sesame', /opt/y: 'https://sesame:@a/y'}}")
	if got := valuesAt(loaded, "services.thirdparties./opt/x.source"); got != `"https://********@a/x?********"` {
		t.Errorf("explained as %s", got)
	}
	if text, _ := loaded.YAML(); strings.Contains(string(text), "sesame") {
		t.Errorf("printed:\n%s", text)
	}
}

func TestEveryProblemAtOnce(t *testing.T) {
	got := problems(changed("[worker]",
		"[wroker]") + "vrrp_ips: [10.0.0.2]\nvalues: {a: '{{ env.UNSET }}'}\nvalues: {}\nservices: {kubeadm: {featureGates: {EtcdLearnerMode: true}}}\n")
	for i, problem := range got {
		if problem.Line != 5+i {
			t.Errorf("problem %d is %v", i, problem)
		}
	}
	if len(got) != 5 {
		t.Errorf("want one problem on each of lines 5 to 9, got\n%v", got)
	}
}

// FuzzLoad checks that any file is either refused at a place in it or prints as an inventory that loads again.
func FuzzLoad(f *testing.F) {
	f.Add(busy)
	for _, slip := range slips() {
		f.Add(slip[0])
	}
	paths, _ := filepath.Glob("../examples/*.yaml")
	for _, path := range append(paths, "testdata/rich.yaml") {
		text, _ := os.ReadFile(path)
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		loaded, err := parse(text)
		var list diag.List
		if err == nil {
			printed, _ := loaded.YAML()
			load(t, string(printed))
		} else if !diag.IsRefusal(err) || !errors.As(err, &list) || list[0].Line < 1 {
			t.Fatalf("not a refusal with a place: %v", err)
		}
	})
}

package enrichment

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/overlay"
)

// kubeletPlaces has each place of a KubeletConfiguration, by its path.
var kubeletPlaces = map[string]string{
	"services.kubeadm_kubelet":                  "services: {kubeadm_kubelet: %s}",
	"services.kubeadm_patches.kubelet[0].patch": "services: {kubeadm_patches: {kubelet: [{patch: %s}]}}",
	"pools.gpu.services.kubeadm_kubelet":        "pools: {gpu: {services: {kubeadm_kubelet: %s}}}",
}

const passedOn = "warning: not a field that this installer knows, so it is passed on unchecked"

func TestKubeletSlipsAreCaughtInEveryPlace(t *testing.T) {
	for fields, want := range map[string]string{
		"{authorization: {webhook: {cacheAuthorizedTtl: 1m}}}": "" +
			"authorization.webhook.cacheAuthorizedTtl: " + passedOn + `; did you mean "cacheAuthorizedTTL"?`,
		"{swapBehavior: NoSwap}": "" +
			"swapBehavior: " + passedOn + "; check the indentation, as it belongs under memorySwap",
		"{logging: {maxPods: 5}}": "" +
			"logging.maxPods: " + passedOn + "; check the indentation, as it belongs at the top of this section",
		"{evictionHard: {memory.availabel: 1Gi}}": "" +
			"evictionHard.memory.availabel: " + passedOn + `; did you mean "memory.available"?`,
		"{evictionHard: {nodefs.available: 1 GB}}": "" +
			"evictionHard.nodefs.available: expected a quantity or a percentage",
		"{kubeReserved: {memory: 1GB}}":                   "kubeReserved.memory: expected a quantity",
		"{reservedMemory: [{limits: {memory: 1gb}}]}":     "reservedMemory[0].limits.memory: expected a quantity",
		"{imageMaximumGCAge: 7d}":                         "imageMaximumGCAge: expected a duration with a unit",
		"{syncFrequency: ''}":                             "syncFrequency: expected a duration with a unit",
		"{authentication: {anonymous: false}}":            "authentication.anonymous: expected a map of keys",
		"{memoryManagerPolicy: static}":                   `memoryManagerPolicy: unknown value "static"; did you mean "Static"?`,
		"{registerWithTaints: [{key: a, effect: Never}]}": `registerWithTaints[0].effect: unknown value "Never"`,
		"{registryBurst: 3000000000}":                     "registryBurst: must be at most 2147483647",
		"{staticPodPath: true}":                           "staticPodPath: warning: expected text, found true",
		"{featureGates: {NodeSwapp: true}}": "" +
			`featureGates.NodeSwapp: warning: no Kubernetes that this installer knows has the feature gate "NodeSwapp", ` +
			`and a component does not start with a gate that it lacks; did you mean "NodeSwap"?`,
		"{tlsCipherSuites: [TLS_FOO]}":               `tlsCipherSuites[0]: the kubelet has no cipher suite "TLS_FOO"`,
		"{evictionSoft: {nodefs.available: 100.5%}}": "evictionSoft.nodefs.available: must be at most 100%",
		"{memorySwap: {swapBehavior: UnlimitedSwap}}": "" +
			"memorySwap.swapBehavior: the kubelet lost UnlimitedSwap in 1.30",
		"{imageGCLowThresholdPercent: 85}":                                     "imageGCLowThresholdPercent: the kubelet starts only if",
		"{imageGCHighThresholdPercent: 70}":                                    "imageGCHighThresholdPercent: the kubelet starts only if",
		"{evictionHard: {pid.available: 100%}, featureGates: {AllBeta: true}}": "",
		"{tlsCipherSuites: [TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305]}":            "",
		"{maxPods: }": "maxPods: has no value",
		"{clusterDNS: [10.96.0.10]}": "" +
			"clusterDNS[0]: warning: 10.96.0.10 is outside the service subnet 172.30.0.0/16",
		"{clusterDNS: [coredns]}": `clusterDNS[0]: warning: "coredns" is not an IP address`,
		"{clusterDomain: example.local}": "" +
			"clusterDomain: warning: differs from services.kubeadm.networking.dnsDomain",

		"{clusterDNS: [172.30.0.3, 169.254.20.10], clusterDomain: cluster.local}":      "",
		"{reservedSystemCPUs: 0, kubeReserved: {cpu: 1}, memoryThrottlingFactor: 1}":   "",
		"{logging: {flushFrequency: 5000000000}, hairpinMode: '{{ \"\" }}'}":           "",
		"{logging: {flushFrequency: 5s}, registerWithTaints: [{timeAdded: null}]}":     "",
		"{cpuManagerPolicyOptions: {anything: true}, staticPodURLHeader: {A: [b, c]}}": "",
	} {
		for path, place := range kubeletPlaces {
			if want == "" {
				wantProblem(t, base+fmt.Sprintf(place, fields), "")
			} else {
				wantProblem(t, base+fmt.Sprintf(place, fields), path+"."+want)
			}
		}
	}
}

func TestSharedFieldsThatFitOneNodeOrAnotherCluster(t *testing.T) {
	const dual = "kubeadm: {networking: {serviceSubnet: '10.96.0.0/12, fd03::/112', podSubnet: '10.244.0.0/16,fd02::/48'}}, "
	for services, want := range map[string]string{
		"kubeadm_kube-proxy: {clusterCIDR: 10.244.0.0/16}": "" +
			"clusterCIDR: warning: differs from services.kubeadm.networking.podSubnet",
		"kubeadm_kube-proxy: {hostnameOverride: cp}":          "hostnameOverride: warning: has no effect",
		"kubeadm_kube-proxy: {iptables: {syncPeriod: 30}}":    "iptables.syncPeriod: expected a duration",
		"kubeadm_kube-proxy: {nodePortAddresses: [10.0.0.1]}": "nodePortAddresses[0]: expected a subnet",
		"kubeadm_kubelet: {providerID: 'aws:///a'}":           "providerID: warning: names one machine",
		"kubeadm_kubelet: {kind: KubeletConfiguration, resolvConf: /etc/resolv.conf}": "" +
			"resolvConf: warning: the right file depends",
		"kubeadm_kubelet: {resolvConf: /etc/resolv.conf}": "",
		"kubeadm: {etcd: {external: {}}}":                 `the key "endpoints" is missing`,
	} {
		wantProblem(t, base+"services: {"+services+"}", want)
	}
	loaded := load(t, base+"services: {"+dual+"kubeadm_kubelet: {clusterDNS: ['fd03::a']}, kubeadm_kube-proxy: {clusterCIDR: 'fd02::/48,10.244.0.0/16'}}")
	if slices.ContainsFunc(loaded.Warnings, func(w diag.Diagnostic) bool { return strings.Contains(w.Path, "kubeadm_kube") }) {
		t.Errorf("with two families: %v", loaded.Warnings)
	}
}

func TestPrintedZerosChangeNothing(t *testing.T) {
	plain := load(t, kubeadm("v1.30.3", ""))
	dump := load(t, base+`services:
  kubeadm:
    kubernetesVersion: v1.30.3
    controlPlaneEndpoint: ""
    imageRepository: null
    proxy: {}
    etcd: {local: {dataDir: "", extraArgs: null}}
    networking: {podSubnet: "", dnsDomain: ""}
  kubeadm_kubelet:
    authentication: {webhook: {cacheTTL: 0s}, x509: {}}
    cgroupDriver: ""
    containerRuntimeEndpoint: ""
    crashLoopBackOff: {}
    logging: {flushFrequency: 0, options: {text: {infoBufferSize: "0"}}}
    podPidsLimit: null
    resolvConf: ~
  kubeadm_kube-proxy:
    clusterCIDR: ""
    conntrack: {min: null, udpTimeout: 0s}
    hostnameOverride: ""
    mode: ""
    nodePortAddresses: null
`)
	got, _ := dump.YAML()
	if want, _ := plain.YAML(); overlay.Text(dump.Cluster.Services) != overlay.Text(plain.Cluster.Services) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if len(dump.Warnings) > 0 || dump.Cluster.SetByUser["services.kubeadm_kube-proxy.mode"] {
		t.Errorf("the zeros count as set: %v %v", dump.Warnings, dump.Cluster.SetByUser)
	}
}

func TestZerosThatMeanSomethingStay(t *testing.T) {
	expect(t, base+`services:
  kubeadm: {apiServer: {extraArgs: {oidc-username-prefix: ""}}}
  kubeadm_kubelet: {resolvConf: "", healthzPort: 0, enforceNodeAllocatable: [], shutdownGracePeriod: 1m}
  kubeadm_kube-proxy: {conntrack: {tcpCloseWaitTimeout: 0s, maxPerCore: 0}, ipvs: {strictARP: "false"}}
  kubeadm_patches:
    kubelet:
      - patch: {shutdownGracePeriod: 0s, staticPodPath: "", syncFrequency: 0s}
pools:
  pasted: {services: {kubeadm_kubelet: {kind: KubeletConfiguration, shutdownGracePeriod: 0s}}}
`,
		"services.kubeadm.apiServer.extraArgs.oidc-username-prefix", `""`,
		"services.kubeadm_kubelet.resolvConf", `""`,
		"services.kubeadm_kubelet.healthzPort", "0",
		"services.kubeadm_kube-proxy.conntrack.tcpCloseWaitTimeout", `"0s"`,
		"services.kubeadm_kube-proxy.ipvs.strictARP", "false",
		"services.kubeadm_patches.kubelet[0].patch", `"0s" ""`,
		"pools.pasted.services.kubeadm_kubelet", `"KubeletConfiguration"`)
}

func TestAFieldOfALaterVersionGetsAWarning(t *testing.T) {
	const field = "\n  kubeadm_kubelet: {crashLoopBackOff: {maxContainerRestartPeriod: 30s}}"
	wantProblem(t, kubeadm("v1.31.4", "")+field, "crashLoopBackOff: warning: the kubelet has this field from 1.32")
	wantProblem(t, kubeadm("v1.32.3", "")+field, "")
	hop := catalog.Version{Minor: 31}
	loaded, err := Parse("cluster.yaml", []byte(kubeadm("v1.32.3", "")+field), Options{Version: &hop, Passing: true})
	if err != nil || len(loaded.Warnings) > 0 {
		t.Errorf("on the way to that version: %v %v", err, loaded)
	}
}

func TestARescueGoesOnWithoutABadField(t *testing.T) {
	text := base + "services: {kubeadm_kubelet: {syncFrequency: 30, enforceNodeAllocatable: [pod], logging: {format: xml, verbosity: 2}}}"
	loaded, err := Parse("cluster.yaml", []byte(text), Options{Rescue: true})
	if err != nil {
		t.Fatal(err)
	}
	kubelet := loaded.Cluster.Services.Kubelet
	if len(loaded.Warnings) != 3 || kubelet["syncFrequency"] != nil || kubelet["enforceNodeAllocatable"] != nil ||
		overlay.Text(kubelet["logging"]) != "verbosity: 2\n" {
		t.Errorf("got %v with %v", kubelet, loaded.Warnings)
	}
}

// The sample of each type is one that few rules narrow, and those that do have their own.
func TestEveryUpstreamFieldIsPassedOn(t *testing.T) {
	byType := map[string]any{"bool": true, "string": "10.0.0.9", "duration": "7s", "nanoseconds": "7s", "quantity": "7Mi"}
	byPath := map[string]any{
		"cgroupDriver": "" +
			"cgroupfs", "mode": "ipvs", "detectLocalMode": "NodeCIDR", "cpuManagerPolicy": "static", "hairpinMode": "none",
		"logging.format": "" +
			"json", "memorySwap.swapBehavior": "NoSwap", "tlsMinVersion": "VersionTLS13", "reservedSystemCPUs": "7",
		"containerLogMaxSize": "7Mi", "ipvs.scheduler": "lc", "imageGCHighThresholdPercent": 8,
	}
	for program, section := range map[string]string{"kubelet": "kubeadm_kubelet", "kube-proxy": "kubeadm_kube-proxy"} {
		fields := overlay.Document{}
		for path, field := range catalog.Fields(program) {
			var value any = 7
			switch {
			case strings.ContainsAny(path, "[*"), field.Type == "struct", field.Type == "list", field.Type == "map":
				continue
			case field.Values != nil:
				value = field.Values[0]
			case byPath[path] != nil:
				value = byPath[path]
			case byType[field.Type] != nil:
				value = byType[field.Type]
			}
			overlay.Set(fields, value, strings.Split(path, ".")...)
		}
		services := load(t, base+overlay.Text(overlay.Document{"services": overlay.Document{section: fields}})).Cluster.Services
		got := map[string]overlay.Document{"kubelet": services.Kubelet, "kube-proxy": services.KubeProxy}[program]
		if merged := overlay.Merge(got, nil, fields); len(fields) < 20 || overlay.Text(merged) != overlay.Text(got) {
			t.Errorf("%s got\n%s\nwant all of\n%s", program, overlay.Text(got), overlay.Text(fields))
		}
	}
}

func TestKubeletValuesAreJudgedAsANodeGetsThem(t *testing.T) {
	const low = "services:\n  kubeadm_kubelet: {imageGCLowThresholdPercent: 90}\n  kubeadm_patches: {kubelet: [{%spatch: {imageGCHighThresholdPercent: 95}}]}"
	wantProblem(t, base+fmt.Sprintf(low, ""), "")
	wantProblem(t, base+fmt.Sprintf(low, "nodes: [w], "), "they are 90 and 85")
	const swap = "\n  kubeadm_kubelet: {featureGates: {NodeSwap: true}, memorySwap: {swapBehavior: %s}}"
	wantProblem(t, kubeadm("v1.29.4", "")+fmt.Sprintf(swap, "UnlimitedSwap"), "")
	wantProblem(t, kubeadm("v1.29.4", "")+fmt.Sprintf(swap, "NoSwap"), "the kubelet has NoSwap from 1.30")

	slips := "services: {kubeadm_kubelet: {imageGCLowThresholdPercent: 90, tlsCipherSuites: [a], " +
		"evictionHard: {pid.available: 200%}, memorySwap: {swapBehavior: UnlimitedSwap}}}"
	if loaded, err := rescued(base+slips, false); err != nil || len(loaded.Warnings) != 4 {
		t.Errorf("a rescue got %v, want four warnings", err)
	}
}

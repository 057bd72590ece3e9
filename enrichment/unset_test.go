package enrichment

import (
	"fmt"
	"slices"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

const nothing = `'{% if false %}1{% endif %}'`

// expectMerged is expect for base with two files' worth of keys.
func expectMerged(t *testing.T, first, second string, pairs ...string) {
	t.Helper()
	loaded, err := merged(Options{}, base+first, second)
	if err != nil || len(loaded.Warnings) > 0 {
		t.Fatalf("%s\n%s\n%v %v", first, second, err, loaded)
	}
	for pair := range slices.Chunk(pairs, 2) {
		hosttest.WantEqual(t, pair[0]+" "+valuesAt(loaded, pair[0]), pair[0]+" "+pair[1])
	}
	checkReloads(t, loaded)
}

func TestAPastedSectionTakesBackNothingOfAnEarlierFile(t *testing.T) {
	const first = `services:
  kubeadm: {clusterName: ours, apiServer: {extraArgs: {v: 3}}}
  kubeadm_kubelet: {shutdownGracePeriod: 45s}
  kubeadm_kube-proxy: {mode: nftables, conntrack: {maxPerCore: 9}}
pools: {p: {services: {kubeadm_kubelet: {shutdownGracePeriod: 0s}}}}`
	const proxy = "services.kubeadm_kube-proxy."
	expectMerged(t, first, `services:
  kubeadm: {kind: ClusterConfiguration, clusterName: "", apiServer: {extraArgs: null}}
  kubeadm_kubelet: {kind: KubeletConfiguration, shutdownGracePeriod: 0s}
  kubeadm_kube-proxy: {kind: KubeProxyConfiguration, mode: "", conntrack: {maxPerCore: null}}
pools: {p: {services: {kubeadm_kubelet: {kind: KubeletConfiguration, shutdownGracePeriod: 0s}}}}`,
		"services.kubeadm.clusterName", `"ours"`, serverArgs+"v", `"3"`, "services.kubeadm_kubelet.shutdownGracePeriod", `"45s"`,
		proxy+"mode", `"nftables"`, proxy+"conntrack.maxPerCore", "9", "pools.p.services.kubeadm_kubelet.shutdownGracePeriod", `"0s"`)
	expectMerged(t, first, `services: {kubeadm_kube-proxy: {mode: "", conntrack: {maxPerCore: null}}}`,
		proxy+"mode", `"iptables"`, proxy+"conntrack.maxPerCore", "unset")
}

func TestABlankTemplateLeavesAFieldOut(t *testing.T) {
	for path, place := range kubeletPlaces {
		for _, key := range []string{"imageMaximumGCAge", "registryBurst", "failSwapOn"} {
			expect(t, base+fmt.Sprintf(place, "{maxPods: 9, "+key+": "+nothing+"}"), path+"."+key, "unset")
		}
	}
	expect(t, base+fmt.Sprintf(`services:
  kubeadm: {certificateValidityPeriod: %s}
  kubeadm_kubelet: {maxPods: %[1]s, resolvConf: %[1]s, kubeReserved: {cpu: 1, memory: %[1]s}}
  kubeadm_kube-proxy: {mode: %[1]s}`, nothing),
		"services.kubeadm_kubelet.maxPods", "110", "services.sysctl.kernel.pid_max.value", `"452608"`,
		"services.kubeadm_kubelet.resolvConf", `""`, "services.kubeadm_kubelet.kubeReserved", `"1"`,
		"services.kubeadm_kube-proxy.mode", `"iptables"`)
	wantRefusal(t, base+"services: {kubeadm: {networking: {podSubnet: "+nothing+"}}}", "podSubnet")
}

func TestEmptyValuesInAListsItems(t *testing.T) {
	const at = "services.kubeadm.scheduler."
	expect(t, kubeadm("v1.33.4", `scheduler: {extraEnvs: [{name: A, value: ""}],
    extraVolumes: [{name: a, hostPath: /a, mountPath: /b, pathType: "", readOnly: null}]}`),
		at+"extraVolumes", `"a" "/a" "/b"`, at+"extraEnvs", `"A" ""`)
	wantRefusal(t, kubeadm("v1.33.4", `scheduler: {extraVolumes: [{name: a, hostPath: "", mountPath: /b}]}`), "hostPath")
}

func TestAPoolTakesBackASettingOfContainerd(t *testing.T) {
	loaded := expect(t, base+`services:
  cri: {containerdConfig: {`+"'"+criTable+"'"+`: {sandbox_image: own/pause, containerd: {snapshotter: btrfs}}}}
pools:
  old: {services: {cri: {containerdConfig: {`+"'"+criTable+"'"+`: {sandbox_image: "", containerd: {snapshotter: ""}}}}}}
  new: {services: {cri: {containerdConfig: {'plugins."io.containerd.cri.v1.images"': {snapshotter: "", unheard: ""}}}}}`)
	for pool, want := range map[string][]string{
		"": {"snapshotter:btrfs", "own/pause"}, "old": {"!snapshotter", "registry.k8s.io/pause"},
		"new": {"!snapshotter", "!unheard", "own/pause"},
	} {
		hosttest.WantText(t, fmt.Sprint(loaded.Cluster.For(inventory.Node{Pool: pool}).Services.CRI.Config), want...)
		if pool != "" {
			hosttest.WantText(t, fmt.Sprint(loaded.pools[pool].Get("services", "cri").Value()), want...)
		}
	}
}

func TestABlankSysctlIsOffInEveryForm(t *testing.T) {
	const own, forward = "services.sysctl.fs.aio-max-nr", "services.sysctl.net.ipv4.ip_forward.install"
	for _, blank := range []string{"''", "{value: ''}", "{value: ' ', groups: [worker]}", nothing, "{value: " + nothing + "}"} {
		settings := fmt.Sprintf("services: {sysctl: {fs.aio-max-nr: %s, net.ipv4.ip_forward: %[1]s}}", blank)
		expect(t, base+settings, own, "unset", forward, "false")
		expectMerged(t, "services: {sysctl: {fs.aio-max-nr: {value: 9, groups: [worker]}, net.ipv4.ip_forward: {value: 1}}}",
			settings, own, "unset", forward, "false")
		expect(t, base+"pools: {p: {"+settings+"}}", "pools.p."+own, "unset")
		expect(t, base+"patches: [{groups: [worker], "+settings+"}]", "patches[0]."+own+".value", "unset")
	}
	expect(t, base+"pools: {p: {services: {sysctl: {net.ipv4.ip_forward: {value: ''}}}}}", "pools.p."+forward, "false")
}

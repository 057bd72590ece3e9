//go:build e2e

package e2e

import "fmt"

func badEdits() []editKind { return append(refusableEdits(), breakingEdits()...) }

// always is for an edit that has no value to vary.
func always(e edit) func(dice) edit { return func(dice) edit { return e } }

// refusableEdits can be known to be wrong before any change.
func refusableEdits() []editKind {
	return []editKind{
		{name: "typo", seconds: quick, make: func(d dice) edit {
			return setKey(d.oneOf("services sysclt", "rbac acconts", "rollout drain_timout", "hooks pre_kubadm"), "[1]")
		}},
		{name: "bad_taint", seconds: quick, make: func(d dice) edit {
			return setKey("nodes cp3", "taints: ['soak/keep="+d.word()+d.oneOf(":NoShedule", "")+"']")
		}},
		{name: "subnet", seconds: quick, make: func(d dice) edit {
			return setKey("services kubeadm networking "+d.oneOf("podSubnet", "serviceSubnet"),
				fmt.Sprintf("10.%d.0.0/16", d.between(10, 99)))
		}},
		{name: "version", seconds: quick, make: always(setKey("services kubeadm kubernetesVersion", "v1.30.3"))},
		{name: "etcd_prefix", seconds: quick, make: func(d dice) edit {
			return setKey("services kubeadm apiServer extraArgs etcd-prefix", "/"+d.word())
		}},
		{name: "service_range_patch", seconds: quick, make: func(d dice) edit {
			return setKey("services kubeadm_patches apiServer",
				fmt.Sprintf("[{patch: {service-cluster-ip-range: 10.%d.0.0/16}}]", d.between(10, 99)))
		}},
		{name: "anonymous_auth", seconds: 120, make: always(setKey(
			"services kubeadm apiServer extraArgs anonymous-auth", `"false"`,
			onHosts(soakPlanes, "kube-apiserver --anonymous-auth=false")...))},
		{name: "bad_haproxy", seconds: quick, make: func(d dice) edit {
			e := setKey("services loadbalancer haproxy config", fmt.Sprintf("%q", "listen api\n  "+d.word()+" :6443\n"))
			// A good change that comes with a refused one must not be made either.
			e.settings = append(e.settings, keySetting{"nodes cp1", "labels: {soak/early: " + d.word() + "}"})
			return e
		}},
		{name: "bad_manifest", seconds: quick, make: func(d dice) edit {
			content := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + d.word() + "}\n---\n" +
				"apiVersion: v1\nkind: Service\nmetadata: {name: rejected}\nspec: {ports: [{port: 99999}]}\n"
			return setKey("plugins rejected", pluginOf(fmt.Sprintf("{manifest: {content: %q}}", content)))
		}},
		{name: "bad_sysctl", seconds: quick, make: func(d dice) edit {
			return setKey("services sysctl net.ipv4."+d.word(), 1)
		}},
		{name: "bad_package", seconds: 20, make: func(d dice) edit {
			return setKey("services packages install", "["+d.word()+"]")
		}},
		{name: "bad_checksum", seconds: 20, make: func(d dice) edit {
			return setKey("services thirdparties /opt/"+d.word(),
				fmt.Sprintf("{source: %q, sha256: %q}", smallDownload, sha256Of(d.word())))
		}},
	}
}

// breakingEdits are well formed, and keep a component from doing its job.
func breakingEdits() []editKind {
	return []editKind{
		{name: "crash_api", seconds: 80, make: func(d dice) edit {
			return setKey("services kubeadm apiServer extraArgs livez-grace-period", d.word())
		}},
		{name: "crash_scheduler", seconds: 60, make: func(d dice) edit { // the lease would end before its renewal
			return setKey("services kubeadm scheduler extraArgs leader-elect-lease-duration",
				fmt.Sprint(d.between(1, 9), "s"))
		}},
		{name: "crash_etcd", seconds: 100, make: func(d dice) edit { // an election must outlast five heartbeats
			return setKey("services kubeadm etcd local extraArgs heartbeat-interval",
				fmt.Sprintf(`"%d"`, d.between(500, 900)))
		}},
		{name: "eviction_threshold", seconds: 50,
			make: always(setKey("services kubeadm_kubelet evictionHard", impossibleThreshold))},
		{name: "bad_containerd", seconds: 90, make: func(d dice) edit {
			return setKey(criSettings+".containerd", "{default_runtime_name: "+d.word()+"}")
		}},
		{name: "missing_runc", seconds: 360, make: func(d dice) edit { // containerd starts, and no pod does
			return setKey(criSettings+".containerd.runtimes.runc.options", "{BinaryName: /usr/bin/"+d.word()+"}")
		}},
		{name: "bad_kube_proxy", seconds: 220, make: func(d dice) edit { // above syncPeriod, which is 30s
			return setKey("services kubeadm_kube-proxy iptables", fmt.Sprintf("{minSyncPeriod: %ds}", d.between(40, 99)))
		}},
		{name: "bad_corefile", seconds: 210, make: func(d dice) edit {
			return setKey("services coredns", "{configmap: {Corefile: {'.:53': {forward: [., "+d.word()+"]}}}}")
		}},
		{name: "haproxy_without_api", seconds: 120, make: func(d dice) edit { // haproxy accepts it
			port := d.between(6444, 6499)
			config := fmt.Sprintf("listen api\n  mode tcp\n  bind :6443\n  server cp1 192.0.2.12:%d\n", port)
			return setKey("services loadbalancer haproxy config", fmt.Sprintf("%q", config))
		}},
	}
}

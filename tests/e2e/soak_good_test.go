//go:build e2e

package e2e

import (
	"fmt"
	"slices"
)

// No two good edits set the same key, so any of them can be in the inventory together.

var (
	soakPlanes  = []string{"cp1", "cp2", "cp3"}
	soakWorkers = []string{"w1", "w2"}
	soakNodes   = slices.Concat(soakPlanes, soakWorkers)
	soakHosts   = append([]string{"lb"}, soakNodes...)
)

const (
	// smallDownload is a file of the lab's mirror, and smallDownloadText what it holds.
	smallDownload     = "http://192.0.2.1:8080/release/stable-1.31.txt"
	smallDownloadText = "v1.31.4\n"
	criSettings       = "services cri containerdConfig " + criTable
)

func hostEdits() []editKind {
	return []editKind{
		{name: "sysctl", seconds: quick, make: func(d dice) edit {
			const key = "net.ipv4.tcp_keepalive_time"
			n := d.between(300, 3000)
			return setKey("services sysctl "+key, n, onHosts(soakHosts, fmt.Sprint("sysctl ", key, " = ", n))...)
		}},
		{name: "sysctl_patch", seconds: quick, make: func(d dice) edit {
			const key = "net.ipv4.tcp_fin_timeout"
			n := d.between(20, 50)
			fact := fmt.Sprint("sysctl ", key, " = ", n)
			e := setKey("patches", fmt.Sprintf("[{groups: [worker], services: {sysctl: {%s: %d}}}]", key, n))
			e.shows, e.hides = onHosts(soakWorkers, fact), onHosts(soakPlanes, fact)
			return e
		}},
		{name: "etc_hosts", seconds: quick, make: func(d dice) edit {
			address, name := fmt.Sprint("198.51.100.", d.between(1, 99)), d.word()+".example.net"
			return setKey("services etc_hosts "+address, "["+name+"]", onHosts(soakHosts, "hosts "+address+" "+name)...)
		}},
		{name: "files", seconds: quick, make: func(d dice) edit {
			path, text, mode := "/etc/soak/"+d.word(), d.word(), d.oneOf("600", "640", "755")
			value := fmt.Sprintf(`[{path: %s, content: %s, permissions: "0%s", groups: [worker]}]`, path, text, mode)
			e := setKey("files", value, onHosts(soakWorkers, "file "+path+" "+sha256Of(text))...)
			e.shows = append(e.shows, onHosts(soakWorkers, "mode "+path+" "+mode)...)
			e.hides = onHosts(soakPlanes, "file "+path)
			return e
		}},
		{name: "thirdparties", seconds: quick, make: func(d dice) edit {
			path, digest := "/opt/"+d.word(), sha256Of(smallDownloadText)
			value := fmt.Sprintf("{source: %q, sha256: %q}", smallDownload, digest)
			return setKey("services thirdparties "+path, value, onHosts(soakNodes, "file "+path+" "+digest)...)
		}},
		{name: "packages", seconds: 30, lasting: true, make: func(d dice) edit {
			name := d.oneOf("socat", "ethtool", "unzip")
			return setKey("services packages install", "["+name+"]",
				onHosts(soakHosts, "package "+name+" installed")...)
		}},
		{name: "hooks", seconds: quick, make: func(d dice) edit { // a node that neither joins nor upgrades runs none
			path := "/etc/hook-" + d.word()
			e := setKey("hooks "+d.oneOf("pre_kubeadm", "post_kubeadm"), "[touch "+path+"]")
			e.hides = onHosts(soakNodes, "file "+path)
			return e
		}},
		{name: "registries", seconds: quick, make: func(d dice) edit {
			name := d.word() + ".example.net"
			return setKey("services cri containerdRegistriesConfig "+name,
				`{'host."http://192.0.2.1:5000"': {capabilities: [pull, resolve]}}`,
				onHosts(soakNodes, "file /etc/containerd/certs.d/"+name+"/hosts.toml")...)
		}},
		{name: "haproxy", seconds: quick, make: func(d dice) edit {
			n := d.between(3000, 9000)
			return setKey("services loadbalancer haproxy global maxconn", n, fmt.Sprint("lb haproxy maxconn=", n))
		}},
	}
}

func clusterEdits() []editKind {
	return []editKind{
		{name: "labels", seconds: quick, make: func(d dice) edit {
			value := d.word()
			return setKey("nodes w1", "labels: {soak/rack: "+value+"}", "w1 label soak/rack="+value)
		}},
		{name: "taints", seconds: quick, make: func(d dice) edit {
			taint := "soak/keep=" + d.word() + ":" + d.oneOf("NoSchedule", "PreferNoSchedule")
			return setKey("nodes cp2", "taints: ['"+taint+"']", "cp2 taint "+taint)
		}},
		{name: "no_execute", seconds: 30, make: func(d dice) edit {
			taint := "soak/evict=" + d.word() + ":NoExecute"
			return setKey("nodes w2", "taints: ['"+taint+"']", "w2 taint "+taint)
		}},
		{name: "accounts", seconds: quick, make: func(d dice) edit {
			name, role := d.word(), d.oneOf("view", "edit")
			return setKey("rbac accounts", "[{name: "+name+", role: "+role+"}]", "ServiceAccount kube-system/"+name,
				"ClusterRoleBinding "+name+" role="+role, "Secret kube-system/"+name+"-token")
		}},
		{name: "plugin_manifest", seconds: quick, make: func(d dice) edit {
			text := d.word()
			content := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: notes}\ndata: {text: " + text + "}\n"
			return setKey("plugins notes", pluginOf(fmt.Sprintf("{manifest: {content: %q}}", content)),
				"ConfigMap default/notes text: "+text)
		}},
		{name: "plugin_shell", seconds: quick, lasting: true, make: func(d dice) edit {
			text := d.word()
			step := "{shell: {command: 'echo " + text + " >/etc/chore', sudo: true, groups: [worker]}}"
			return setKey("plugins chores", pluginOf(step),
				onHosts(soakWorkers, "file /etc/chore "+sha256Of(text+"\n"))...)
		}},
		{name: "coredns", seconds: 35, make: func(d dice) edit {
			// The section keeps DNS on the workers, so it must be able to use a tainted w2 while w1 is drained.
			const placement = "{spec: {template: {spec: {tolerations: [{key: soak/evict, operator: Exists}]}}}}"
			address := fmt.Sprint("198.51.100.", d.between(100, 250))
			return setKey("services coredns",
				"{configmap: {Hosts: "+address+" printer.soak.test}, deployment: "+placement+"}",
				"dns printer "+address)
		}},
		{name: "cert_sans", seconds: 25, lasting: true, make: func(d dice) edit {
			return setKey("services kubeadm apiServer certSANs", "[api.soak.test, "+d.word()+".soak.test]",
				onHosts(soakPlanes, "serves api.soak.test")...)
		}},
	}
}

// partialEdits reach only some nodes: those of the pool blue, which is w2, or at first those of a --nodes.
func partialEdits() []editKind {
	others := append(slices.Clone(soakPlanes), "w1")
	ofPool := func(path string, value any, fact string) edit {
		e := setKey("pools blue "+path, value, "w2 "+fact)
		e.hides = onHosts(others, fact)
		return e
	}
	return []editKind{
		{name: "pool_sysctl", seconds: quick, make: func(d dice) edit {
			const key = "net.ipv4.tcp_keepalive_intvl"
			n := d.between(20, 70)
			return ofPool("services sysctl "+key, n, fmt.Sprint("sysctl ", key, " = ", n))
		}},
		{name: "pool_kubelet", seconds: 25, make: func(d dice) edit {
			n := d.between(11, 40)
			return ofPool("services kubeadm_kubelet registryBurst", n, fmt.Sprint("kubelet registryburst=", n))
		}},
		{name: "pool_containerd", seconds: 45, make: func(d dice) edit {
			n := d.between(11, 40)
			return ofPool("services cri containerdConfig "+criTable, fmt.Sprintf("{stats_collect_period: %d}", n),
				fmt.Sprint("containerd statscollectperiod=", n))
		}},
		{name: "nodes_sysctl", seconds: 2 * quick, make: func(d dice) edit {
			const key = "net.ipv4.tcp_keepalive_probes"
			n := d.between(10, 30)
			fact := fmt.Sprint("sysctl ", key, " = ", n)
			e := setKey("services sysctl "+key, n, onHosts(soakHosts, fact)...)
			e.first, e.waits = "blue,lb", onHosts(others, fact)
			return e
		}},
		{name: "nodes_kubelet", seconds: 70, make: func(d dice) edit {
			n := d.between(101, 200)
			fact := fmt.Sprint("kubelet eventburst=", n)
			e := setKey("services kubeadm_kubelet eventBurst", n, onHosts(soakNodes, fact)...)
			e.first, e.waits = "w*", onHosts(soakPlanes, fact)
			return e
		}},
	}
}

// flagEdit gives a flag of a static Pod a number.
func flagEdit(section, process, flag string, low, high int) func(dice) edit {
	return func(d dice) edit {
		n := d.between(low, high)
		return setKey("services kubeadm "+section+" extraArgs "+flag, fmt.Sprintf(`"%d"`, n),
			onHosts(soakPlanes, fmt.Sprintf("%s --%s=%d", process, flag, n))...)
	}
}

func componentEdits() []editKind {
	return []editKind{
		{name: "kubelet", seconds: 50, make: func(d dice) edit {
			n := d.between(60, 109)
			return setKey("services kubeadm_kubelet maxPods", n,
				onHosts(soakNodes, fmt.Sprint("kubelet maxpods=", n))...)
		}},
		{name: "serving_certificates", seconds: 60, make: func(dice) edit {
			return setKey("services kubeadm_kubelet serverTLSBootstrap", true,
				onHosts(soakNodes, "kubelet servertlsbootstrap=true")...)
		}},
		{name: "cpu_manager", seconds: 40, make: func(d dice) edit {
			host := d.oneOf(soakWorkers...)
			return setKey("services kubeadm_patches kubelet",
				"[{nodes: ["+host+"], patch: {cpuManagerPolicy: static, kubeReserved: {cpu: 100m}}}]",
				host+" kubelet cpumanagerpolicy=static", host+" cpu-policy static")
		}},
		{name: "containerd", seconds: 200, make: func(d dice) edit {
			n := d.between(4, 12)
			return setKey(criSettings, fmt.Sprintf("{restrict_oom_score_adj: true, max_concurrent_downloads: %d}", n),
				onHosts(soakNodes, fmt.Sprint("containerd maxconcurrentdownloads=", n))...)
		}},
		{name: "kube_proxy", seconds: 55, make: func(d dice) edit {
			period := fmt.Sprint(d.between(16, 59), "m0s")
			return setKey("services kubeadm_kube-proxy configSyncPeriod", period,
				onHosts(soakNodes, "kube-proxy configsyncperiod="+period)...)
		}},
		{name: "api_flag", seconds: 120,
			make: flagEdit("apiServer", "kube-apiserver", "min-request-timeout", 900, 1700)},
		{name: "scheduler_flag", seconds: 60, make: flagEdit("scheduler", "kube-scheduler", "v", 1, 2)},
		{name: "controller_flag", seconds: 60,
			make: flagEdit("controllerManager", "kube-controller", "concurrent-deployment-syncs", 6, 12)},
		{name: "etcd_flag", seconds: 120, make: flagEdit("etcd local", "etcd", "snapshot-count", 11000, 30000)},
		{name: "api_patch", seconds: 50, make: func(d dice) edit {
			i, n := d.IntN(len(soakPlanes)), d.between(500, 900)
			fact := fmt.Sprint("kube-apiserver --max-requests-inflight=", n)
			value := fmt.Sprintf(`[{nodes: [%s], patch: {max-requests-inflight: "%d"}}]`, soakPlanes[i], n)
			e := setKey("services kubeadm_patches apiServer", value, soakPlanes[i]+" "+fact)
			e.hides = onHosts(slices.Delete(slices.Clone(soakPlanes), i, i+1), fact)
			return e
		}},
		{name: "audit", seconds: 120, make: func(d dice) edit {
			level := d.oneOf("Metadata", "Request")
			return setKey("services audit cluster_policy rules",
				"[{level: "+level+", verbs: [get], namespaces: [audited]}, {'<<': merge}]",
				onHosts(soakPlanes, "audited "+level)...)
		}},
		{name: "pss", seconds: 120, make: func(d dice) edit {
			return setKey("rbac pss", "{defaults: {enforce: baseline, audit: "+d.oneOf("baseline", "restricted")+"}}",
				onHosts(soakPlanes, "hostPID violates PodSecurity")...)
		}},
		{name: "encryption", seconds: 240, lasting: true, make: func(dice) edit {
			return setKey("services encryption_at_rest", true, onHosts(soakPlanes, "secret encrypted")...)
		}},
	}
}

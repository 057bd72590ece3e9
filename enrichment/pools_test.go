package enrichment

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// pooled is base with the node g, of the pool gpu, on line 6.
const pooled = base + "  - {name: g, internal_address: 10.0.0.4, roles: [worker], pool: gpu}\n"

func same(t *testing.T, pairs ...[2]any) {
	t.Helper()
	for i, pair := range pairs {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("pair %d: got %#v, want %#v", i, pair[0], pair[1])
		}
	}
}

func TestANodeGetsItsPoolsMetadata(t *testing.T) {
	loaded := expect(t, pooled+`  - {name: own, internal_address: 10.0.0.5, roles: [worker], pool: gpu,
     labels: {c: node}, taints: ['n:NoExecute'], annotations: {x: node}}
  - {name: both, internal_address: 10.0.0.6, roles: [worker], pool: gpu, taints: ['<<': merge, 'n:NoExecute']}
  - {name: lb2, internal_address: 10.0.0.7, roles: [balancer], pool: gpu}
  - {name: none, internal_address: 10.0.0.8, roles: [worker], pool: ''}
node_defaults: {pool: plain, labels: {a: default, b: default}, taints: ['d:NoSchedule']}
pools:
  gpu: {labels: {b: pool, c: pool}, taints: ['p:NoSchedule'], annotations: {x: pool, z: "two\nlines"}}
  plain:
  unused: {}
`)
	nodes := loaded.Cluster.Nodes
	same(t,
		[2]any{nodes[3].Labels, map[string]string{"a": "default", "b": "pool", "c": "pool", workerLabel: "worker"}},
		[2]any{nodes[4].Labels, map[string]string{"a": "default", "b": "pool", "c": "node", workerLabel: "worker"}},
		[2]any{nodes[4].Annotations, map[string]string{"x": "node", "z": "two\nlines"}},
		[2]any{fmt.Sprint(nodes[2].Taints, nodes[3].Taints, nodes[4].Taints, nodes[5].Taints),
			"[d:NoSchedule] [p:NoSchedule] [n:NoExecute] [p:NoSchedule n:NoExecute]"},
		[2]any{[]string{nodes[0].Pool, nodes[2].Pool, nodes[6].Pool, nodes[7].Pool}, []string{"", "plain", "gpu", ""}},
		[2]any{len(nodes[6].Labels) + len(nodes[6].Taints), 0},
		[2]any{loaded.Cluster.Pools["gpu"].Labels, map[string]string{"b": "pool", "c": "pool"}},
	)
	explained, _ := loaded.Explain("nodes[3].labels.b")
	same(t, [2]any{explained.Values[0].Reason, "from the pool gpu"}, [2]any{explained.Values[0].Line, 14})
}

const poolServices = pooled + `hooks: {pre_kubeadm: [all], post_kubeadm: [after], timeout: 1m}
patches: [{nodes: [g], services: {sysctl: {vm.dirty_ratio: 3}}}]
services:
  kubeadm_kubelet: {systemReserved: {cpu: 1}}
  kubeadm_patches: {kubelet: [{nodes: [g], patch: {cpuManagerPolicy: none}}]}
  packages: {install: [nfs-common], upgrade: [curl]}
  sysctl: {vm.swappiness: {value: 1, nodes: [lb]}}
pools:
  gpu:
    hooks: {pre_kubeadm: ['<<': merge, gpu]}
    services:
      kubeadm_kubelet: {maxPods: 20, cgroupDriver: cgroupfs, cpuManagerPolicy: static, systemReserved: {memory: 1Gi}}
      cri:
        containerdConfig:
          plugins: {io.containerd.grpc.v1.cri: {sandbox_image: own, enable_cdi: true}}
          plugins."io.containerd.grpc.v1.cri".registry.configs."r".auth: {password: poolsecret}
        containerdRegistriesConfig: {r: {server: 'http://r'}}
      packages: {install: ['<<': merge, driver], upgrade: {exclude: [driver]}, package_manager: {repositories: gpu.list}}
      sysctl: {vm.swappiness: 5, vm.dirty_ratio: 2, kernel.panic_on_oops: {install: false}}
      modprobe: {debian: ['<<': merge, nvidia]}
`

func TestANodeGetsItsPoolsServices(t *testing.T) {
	loaded := expect(t, poolServices,
		"nodes.g.services.kubeadm_kubelet.systemReserved", `"1Gi" "1"`, "nodes.g.services.kubeadm_kubelet.cpuManagerPolicy", `"none"`,
		"nodes.w.services.kubeadm_kubelet.maxPods", "110", "nodes.g.hooks.pre_kubeadm", `"all" "gpu"`, "nodes.w.services.sysctl.vm.swappiness", "unset",
		"nodes.g.services.sysctl.vm.dirty_ratio.value", `"3"`, "nodes.lb.services.modprobe.debian", "[]")
	inv := loaded.Cluster
	w, g := inv.Nodes[2], inv.Nodes[3]
	seen, sysctl := inv.For(g), inv.SysctlOf(g)
	config := seen.Services.CRI.Config
	same(t,
		[2]any{seen.Hooks, inventory.Hooks{Pre: []string{"all", "gpu"}, Post: []string{"after"}, Timeout: time.Minute}},
		[2]any{seen.Services.Packages.Install.Include, []string{"nfs-common", "driver"}},
		[2]any{seen.Services.Packages.Upgrade, inventory.PackageChoice{Include: []string{"curl"}, Exclude: []string{"driver"}}},
		[2]any{seen.Services.Packages.Manager.Repositories, "/site/gpu.list"},
		[2]any{seen.Services.Packages.CacheVersions, true},
		[2]any{seen.Services.Modprobe["debian"][3].Install && seen.Services.Modprobe["debian"][3].Name == "nvidia", true},
		[2]any{[]string{sysctl["vm.swappiness"], sysctl["vm.dirty_ratio"], sysctl[pidMax], sysctl["kernel.panic_on_oops"]}, []string{"5", "3", "83968", ""}},
		[2]any{inv.SysctlOf(w)[pidMax], "452608"},
		[2]any{overlay.Get[any](config, criTable, "sandbox_image"), "own"},
		[2]any{overlay.Get[any](config, "plugins", "io.containerd.grpc.v1.cri"), map[string]any{"enable_cdi": true}},
		[2]any{overlay.Get[any](config, runcTable+".options", "SystemdCgroup"), false},
		[2]any{overlay.Get[any](inv.Services.CRI.Config, runcTable+".options", "SystemdCgroup"), true},
		[2]any{seen.Services.CRI.Registries["r"]["server"], "http://r"},
		[2]any{slices.Contains(inv.Secrets, "poolsecret"), true},
		[2]any{seen.For(g) == seen && seen.For(w) == inv && inv.For(w) == inv, true},
		[2]any{kubeadmconfig.Kubelet(seen)["maxPods"], 110.0},
		[2]any{kubeadmconfig.KubeletPatch(inv, g, false)["maxPods"], 20.0},
		[2]any{kubeadmconfig.KubeletPatch(seen, w, false)["maxPods"], nil},
		[2]any{inv.KubeletSetting(g, "cgroupDriver") + inv.KubeletSetting(g, "cpuManagerPolicy"), "cgroupfsnone"},
		[2]any{len(loaded.Warnings), 0},
	)
	kept := *inv
	kept.Services.CRI.Config = map[string]any{"root": "/live"}
	same(t, [2]any{kept.For(g).Services.CRI.Config["root"], "/live"})
}

func TestAPoolsKernelFollowsItsKubelet(t *testing.T) {
	const pool = "pools: {gpu: {services: {kubeadm_kubelet: {protectKernelDefaults: true, podPidsLimit: -1}}}}\n"
	inv := expect(t, pooled+pool+"services: {kubeadm_kubelet: {protectKernelDefaults: false}}").Cluster
	chosen := expect(t, pooled+pool+"services: {sysctl: {kernel.pid_max: 99999}}").Cluster
	w, g := inv.Nodes[2], inv.Nodes[3]
	same(t, [2]any{inv.SysctlOf(g)["kernel.panic"], "10"}, [2]any{inv.SysctlOf(w)["kernel.panic"], ""},
		[2]any{inv.SysctlOf(g)[pidMax], ""}, [2]any{chosen.SysctlOf(g)[pidMax], "99999"})
}

func TestGates(t *testing.T) {
	inv := load(t, pooled+`pools: {gpu: {}}
rollout:
  gates: [{command: 'true', groups: [gpu]}, {http: 'https://tok3n@a.example.com/', timeout: 5s}, {http: 'https://u:passw0rd@a.example.com/'}]
`).Cluster
	gates := inv.Rollout.Gates
	same(t, [2]any{inv.Rollout.Canary, 1}, [2]any{gates[0].Timeout, 2 * time.Minute}, [2]any{gates[1].Timeout, 5 * time.Second},
		[2]any{[]bool{gates[0].Picks(inv.Nodes[2]), gates[0].Picks(inv.Nodes[3])}, []bool{false, true}},
		[2]any{slices.Contains(inv.Secrets, "tok3n") && slices.Contains(inv.Secrets, "passw0rd"), true})
}

func TestProblemsOfPoolsAndGates(t *testing.T) {
	services := func(text string) string { return "pools: {gpu: {services: {" + text + "}}}\n" }
	const gpu = "pools: {gpu: {}}\n"
	for text, want := range map[string]string{
		"":                             `6:66: nodes[3].pool: no pool is named "gpu"; describe it`,
		"pools: {gpus: {}}":            `nodes[3].pool: no pool is named "gpu"; did you mean "gpus"?`,
		"pools: {gpu: {}, worker: {}}": "7:18: pools.worker: this is the name of a role",
		"pools: {gpu: {}, cp: {}}":     "pools.cp: a node has this name too",
		"pools: {gpu: {}, A.b: {}}":    "expected a pool's name",
		"pools: {gpu: {}, empty: {labels: {a: 'b c'}}}":                                               "pools.empty.labels.a: a label's value",
		"pools: {gpu: {taints: [x]}}":                                                                 "pools.gpu.taints[0]: expected a taint",
		"pools: {gpu: {annotations: {installer/owned: a}}}":                                           "the installer keeps its own records",
		"pools: {gpu: {annotations: {a b: c}}}":                                                       "an annotation's key",
		"pools: {gpu: {hooks: {timeout: 0s}}}":                                                        "pools.gpu.hooks.timeout: a command needs more time",
		gpu + "files: [{path: /a, content: a, groups: [gpus]}]":                                       `unknown role or pool "gpus"; did you mean "gpu"?`,
		gpu + "rollout: {gates: [{timeout: 1s}]}":                                                     "rollout.gates[0]: needs either command or http",
		gpu + "rollout: {gates: [{command: a, http: 'http://a'}]}":                                    "does not go with command",
		gpu + "rollout: {gates: [{command: a, nodes: [gg]}]}":                                         `no node is named "gg"`,
		gpu + "rollout: {gates: [{http: 'http://u:a%b@c'}]}":                                          "need the filter url_quote",
		gpu + "rollout: {canary: 0, soak: 1m}":                                                        "warning: has no effect while canary is 0",
		services("sysctl: {kernel.panic: 5}"):                                                         "gpu.services.sysctl.kernel.panic: with protect",
		services("sysctl: {" + conntrackMax + ": 5}"):                                                 "warning: kube-proxy has one conntrack size",
		services("modprobe: {debian: [nvidia]}"):                                                      "gpu.services.modprobe.debian: warning: this list",
		services("packages: {remove: ['*']}"):                                                         "this would remove the whole system",
		services("kubeadm_kubelet: {address: 127.0.0.1}"):                                             "gpu.services.kubeadm_kubelet.address: the API",
		services("kubeadm_kubelet: {featureGates: {NodeSwap: no}}"):                                   "gpu.services.kubeadm_kubelet.featureGates.NodeSwap",
		services("cri: {containerdConfig: {'" + runcTable + "': {options: {SystemdCgroup: false}}}}"): "SystemdCgroup: disagrees with the kubelet's",
		services("kubeadm_kubelet: {protectKernelDefaults: true}") + "services: {kubeadm_kubelet: {protectKernelDefaults: no}, sysctl: {kernel.panic: 5}}": "" +
			"7:9: pools.gpu: with this pool's settings, services.sysctl.kernel.panic on line 8: with protectKernelDefaults",
		gpu + "services: {modprobe: {debian: [nfs]}}": "8:23: services.modprobe.debian: warning: this list replaces",
	} {
		loaded, err := parse(pooled + text)
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(strings.Split(fmt.Sprint(loaded.Warnings), " /site/"), "\n")
		}
		if !strings.Contains(got, want) || strings.Contains(got, "\n") {
			t.Errorf("%s\ngives %s\nwant only %s", text, got, want)
		}
	}
}

func TestARestoreGoesOnWithoutAPoolsValue(t *testing.T) {
	loaded, err := Parse("c", []byte(pooled+`hooks: {pre_kubeadm: [all]}
services: {packages: {remove: ['lib*']}}
pools:
  other: {}
  gpu:
    labels: {a: '{{ 1 / 0 }}'}
    hooks: {post_kubeadm: ['{{ 1 / 0 }}']}
    services: {sysctl: {vm.swappiness: '{{ 1 / 0 }}'}, packages: {remove: {exclude: ['{{ 1 / 0 }}']}}}
`), Options{Rescue: true, Rebuild: true})
	if err != nil {
		t.Fatal(err)
	}
	inv := loaded.Cluster
	gpu, other := inv.For(inv.Nodes[3]), inv.For(inventory.Node{Pool: "other"})
	same(t, [2]any{[]bool{inv.Lacks("services.sysctl"), gpu.Lacks("services.sysctl"), other.Lacks("services.sysctl")}, []bool{true, true, false}},
		[2]any{[]bool{gpu.Lacks("node_defaults.labels"), gpu.Lacks("services.cri")}, []bool{true, false}},
		[2]any{gpu.Hooks, inventory.Hooks{}}, [2]any{other.Hooks.Pre, []string{"all"}},
		[2]any{len(gpu.Services.Packages.Remove.Include), 0}, [2]any{other.Services.Packages.Remove.Include, []string{"lib*"}})
}

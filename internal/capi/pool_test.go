package capi

import (
	"strings"
	"testing"

	"installer/internal/host/hosttest"
)

const gpuPool = `
  - {name: g1, internal_address: 10.0.2.1, roles: [worker], pool: gpu}
  - {name: g2, internal_address: 10.0.2.2, roles: [worker], pool: gpu}
hooks: {post_kubeadm: [echo everywhere]}
rollout: {max_unavailable: 3, soak: 1m}
pools:
  gpu:
    labels: {accelerator: nvidia}
    taints: ["nvidia.com/gpu=present:NoSchedule"]
    annotations: {team: vision, node.cluster.x-k8s.io/rack: a}
    rollout: {max_unavailable: 1}
    hooks: {pre_kubeadm: [echo $INSTALLER_NODE], timeout: 1m}
    services:
      kubeadm_kubelet: {cpuManagerPolicy: static, reservedSystemCPUs: "0"}
      cri: {containerdConfig: {oom_score: -5}}
      sysctl: {vm.nr_hugepages: 64}
      modprobe: {debian: &modules [vfio, '<<': merge], ubuntu26.04: *modules, rhel8: *modules, rhel9: *modules, rhel10: *modules}
`

func (r Result) deployments() string {
	var found []string
	for i := 2; i < len(r.Objects); i += 2 {
		found = append(found, r.at(i, "metadata.name")+"="+r.at(i, "spec.replicas"))
	}
	return strings.Join(found, " ")
}

func TestAPoolHasItsOwnDeployment(t *testing.T) {
	r := export(t, V1beta2, worker+gpuPool)
	hosttest.WantEqual(t, r.deployments(), "demo-workers=1 demo-gpu=2")
	const window = "spec.rollout.strategy.rollingUpdate.maxUnavailable"
	hosttest.WantEqual(t, r.at(2, window)+" "+r.at(4, window), "3 1")
	hosttest.WantText(t, r.at(4, "spec.template.metadata"), "accelerator:nvidia", "annotations:map[node.cluster.x-k8s.io/rack:a team:vision]")
	hosttest.WantText(t, r.at(2, "spec.template.metadata"), "!annotations")
	for _, own := range []string{"accelerator=nvidia", "key:nvidia.com/gpu", "cpuManagerPolicy: static", "echo $INSTALLER_NODE", "vm.nr_hugepages = 64", "vfio"} {
		hosttest.WantText(t, r.at(5, "spec"), own, "echo everywhere", "br_netfilter")
		hosttest.WantText(t, r.at(3, "spec")+r.at(1, "spec"), "!"+own)
	}
	hosttest.WantText(t, r.said(), "not exported: pools.gpu.services.cri", "not exported: pools.gpu.hooks.timeout", "not exported: rollout.soak",
		"pools.gpu.hooks.pre_kubeadm[0] reads", "the annotation team reaches the Machines", "!rack", "!kubeadm_kubelet", "!max_unavailable")
	hosttest.WantEqual(t, r.at(3, "metadata.name"), export(t, V1beta2, worker+"hooks: {post_kubeadm: [echo everywhere]}").at(3, "metadata.name"))
}

func TestDeploymentsNeverShareAName(t *testing.T) {
	r := export(t, V1beta1, worker+`
  - {name: a1, internal_address: 10.0.2.1, roles: [worker], pool: a}
  - {name: a2, internal_address: 10.0.2.2, roles: [worker], pool: a, annotations: {rack: b}}
  - {name: w2, internal_address: 10.0.2.3, roles: [worker], pool: workers}
pools: {a: {}, a-2: {labels: {spare: "yes"}}, workers: {}}
`)
	hosttest.WantEqual(t, r.deployments(), "demo-workers-2=1 demo-a=1 demo-a-3=1 demo-workers=1 demo-a-2=0")
	hosttest.WantText(t, r.at(11, "spec"), "spare=yes")
}

func TestControlPlanesGetOnlyAPoolThatAllAreIn(t *testing.T) {
	const pools = "pools: {big: {services: {kubeadm_kubelet: {maxPods: 77}}}}"
	some := export(t, V1beta2, strings.Replace(planes, "name: cp2,", "name: cp2, pool: big,", 1)+pools)
	hosttest.WantText(t, some.at(1, "spec"), "!maxPods: 77")
	hosttest.WantText(t, some.said(), "share one template: pools.big.services.kubeadm_kubelet")
	hosttest.WantEqual(t, some.deployments(), "")

	all, err := exportFile(t, V1beta2, strings.Replace(head, "name: cp1,", "name: cp1, pool: big,", 1)+pools)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantText(t, all.at(1, "spec"), "maxPods: 77")
}

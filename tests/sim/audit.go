package sim

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Audit returns all that keeps the hosts from being one whole cluster at a version, with nothing left over from any run.
// It looks at the hosts themselves, and asks the installer nothing.
func (w *World) Audit(version string) (findings []string) {
	defer w.lock()()
	unless := func(holds bool, format string, args ...any) {
		if !holds {
			findings = append(findings, fmt.Sprintf(format, args...))
		}
	}
	first, planes, nodes := w.anyPlane(), 0, w.objects.stored["nodes"]
	if first == nil {
		return append(findings, "no API server is ready")
	}
	for _, h := range w.hosts {
		for _, leftover := range []string{"joining", "previous", "taken-out", "staged"} {
			unless(!h.exists("/var/lib/installer/"+leftover), "%s still has the record %s", h.name, leftover)
		}
		unless(len(h.trial.sockets) == 0 && !h.trial.address.IsValid(), "%s still has a trial's listener or address", h.name)
		unless(!h.record.held(), "%s is still locked", h.name)
		if strings.HasPrefix(h.name, "lb") {
			for _, b := range h.backends() {
				unless(b.up(), "%s has no live backend %s", h.name, b.name)
			}
			continue
		}
		if strings.HasPrefix(h.name, "cp") {
			planes++
			unless(h.apiReady() && strings.Contains(h.containers[apiServerPod].manifest, version), "%s runs no API server %s", h.name, version)
			unless(h.inBalancers(), "%s is in no balancer", h.name)
		}
		node, _ := nodes[h.name].(*corev1.Node)
		unless(node != nil && !node.Spec.Unschedulable, "%s has no Node, or is cordoned", h.name)
		unless(node == nil || node.Annotations["installer/network-untried"] == "", "the pod network of %s is untried", h.name)
		unless(h.read(caCertificate) == first.read(caCertificate), "%s has another CA than %s", h.name, first.name)
		unless(h.kubeletServes() && h.units["kubelet"].version == version, "%s runs no kubelet %s", h.name, version)
		unless(h.units["containerd"] != nil && h.units["containerd"].version == h.containerdOnPath(), "%s runs another containerd than its shim's", h.name)
		unless(h.loaded("kubelet") == h.read(kubeletConfig), "the kubelet of %s has not loaded its configuration", h.name)
		unless(h.networkReady() && strings.Count(h.routes, "\n") == len(nodes)-1, "%s lacks routes to other nodes' pods", h.name)
	}
	unless(len(w.etcd.members) == planes, "etcd has %d members on %d control planes", len(w.etcd.members), planes)
	unless(len(w.objects.list("pods", func(o object) bool { return o.GetLabels()["installer/trial"] != "" })) == 0, "a trial's pod is left")
	unless(len(w.objects.stored["secrets"]) == 0, "a join token is left")
	return append(findings, w.faults...)
}

// Objects returns the UID of everything that the cluster stores, by resource and name. Pods are left out, since drains end them.
func (w *World) Objects() map[string]string {
	defer w.lock()()
	uids := map[string]string{}
	for resource, stored := range w.objects.stored {
		for key, o := range stored {
			if resource != "pods" {
				uids[resource+"/"+key] = string(o.GetUID())
			}
		}
	}
	return uids
}

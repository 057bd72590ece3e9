package sim

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/layout"
)

type findings []string

func (f *findings) unless(holds bool, format string, args ...any) {
	if !holds {
		*f = append(*f, fmt.Sprintf(format, args...))
	}
}

// Audit returns all that keeps the hosts from being one whole cluster at a version, with nothing left over from any run.
// The removed hosts must be wiped instead. It looks at the hosts themselves, and asks the installer nothing.
func (w *World) Audit(version string, removed ...string) []string {
	defer w.lock()()
	var f findings
	first, planes := w.anyPlane(), 0
	if first == nil {
		return append([]string{"no API server is ready"}, w.faults...)
	}
	for _, h := range w.hosts {
		h.auditLeftovers(&f)
		switch {
		case slices.Contains(removed, h.name):
			h.auditWiped(&f)
		case strings.HasPrefix(h.name, "lb"):
			for _, b := range h.backends() {
				f.unless(b.up(), "%s has no live backend %s", h.name, b.name)
			}
		case strings.HasPrefix(h.name, "cp"):
			planes++
			f.unless(h.apiReady() && strings.Contains(h.containers[apiServerPod].manifest, version), "%s runs no API server %s", h.name, version)
			f.unless(h.inBalancers() || w.named["lb1"] == nil, "%s is in no balancer", h.name)
			fallthrough
		default:
			f.unless(h.read(caCertificate) == first.read(caCertificate), "%s has another CA than %s", h.name, first.name)
			h.auditNode(&f, version)
		}
	}
	f.unless(len(w.etcd.members) == planes, "etcd has %d members on %d control planes", len(w.etcd.members), planes)
	f.unless(len(w.objects.list("pods", func(o object) bool { return o.GetLabels()["installer/trial"] != "" })) == 0, "a trial's pod is left")
	f.unless(len(w.objects.list("secrets", isJoinToken)) == 0, "a join token is left")
	return append(f, w.faults...)
}

func isJoinToken(o object) bool { return o.(*corev1.Secret).Type == corev1.SecretTypeBootstrapToken }

// AuditReset returns all that any host still has of a cluster.
func (w *World) AuditReset() []string {
	defer w.lock()()
	var f findings
	for _, h := range w.hosts {
		h.auditLeftovers(&f)
		h.auditWiped(&f)
	}
	return append(f, w.faults...)
}

func (h *host) auditLeftovers(f *findings) {
	for _, leftover := range []string{
		"joining", "previous", "taken-out", "staged", "reboot", "resetting", "restore",
		"rotation-keys.json", "etcd.yaml", "salvaged.db",
	} {
		f.unless(!h.exists(layout.State+"/"+leftover), "%s still has the record %s", h.name, leftover)
	}
	f.unless(len(h.trial.sockets) == 0 && !h.trial.address.IsValid(), "%s still has a trial's listener or address", h.name)
	f.unless(!h.record.held(), "%s is still locked", h.name)
}

func (h *host) auditNode(f *findings, version string) {
	node, runtime := h.node(), h.units["containerd"]
	if h.local {
		up := slices.DeleteFunc(h.backends(), func(b backend) bool { return !b.up() })
		f.unless(h.proxiesLocally() && len(up) == len(h.etcd.members), "the haproxy of %s has %d live backends", h.name, len(up))
	}
	f.unless(node != nil && !node.Spec.Unschedulable, "%s has no Node, or is cordoned", h.name)
	ours := func(taint corev1.Taint) bool { return strings.HasPrefix(taint.Key, "installer/") }
	f.unless(node == nil || !slices.ContainsFunc(node.Spec.Taints, ours), "%s still has a taint of the installer's", h.name)
	f.unless(node == nil || node.Annotations["installer/network-untried"] == "", "the pod network of %s is untried", h.name)
	f.unless(h.kubeletServes() && h.units["kubelet"].version == version, "%s runs no kubelet %s", h.name, version)
	f.unless(runtime != nil && runtime.version == h.containerdOnPath(), "%s runs another containerd than its shim's", h.name)
	f.unless(h.loaded("kubelet") == h.read(kubeletConfig), "the kubelet of %s has not loaded its configuration", h.name)
	f.unless(h.networkReady() && strings.Count(h.routes, "\n") == len(h.objects.stored["nodes"])-1, "%s lacks routes to other nodes' pods", h.name)
}

func (h *host) auditWiped(f *findings) {
	for _, name := range []string{
		caCertificate, keyBeside(caCertificate), adminConf, kubeletConf, kubeletCertificate, manifestFolder, etcdFolder, routedFolder,
		layout.State + "/cluster",
	} {
		f.unless(!h.exists(name), "%s still has %s", h.name, name)
	}
	for _, name := range []string{"kubelet", "haproxy", "keepalived"} {
		f.unless(h.units[name] == nil && !h.enabled[name], "%s still runs %s, or will at its next boot", h.name, name)
	}
	f.unless(len(h.containers) == 0, "%s still runs static Pods", h.name)
	f.unless(h.routes+h.rules == "", "%s still has the pod network's routes or rules", h.name)
	f.unless(h.node() == nil, "%s still has a Node", h.name)
	f.unless(h.etcd.find(func(m *member) bool { return m.host == h }) == nil, "%s still has an etcd member", h.name)
	for _, balancer := range h.hosts {
		listed := slices.ContainsFunc(balancer.backends(), func(b backend) bool { return b.plane == h })
		f.unless(!listed, "%s is still a backend of %s", h.name, balancer.name)
	}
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

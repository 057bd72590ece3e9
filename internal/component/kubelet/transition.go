package kubelet

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/remote"
)

// transition is a change of a running kubelet's configuration.
type transition struct {
	to overlay.Document
	// from is the last configuration that worked, and then the one that an interrupted run may have left.
	from []overlay.Document
}

func newTransition(to string, from ...string) transition {
	parse := func(text string) overlay.Document {
		document, _ := overlay.Parse(text) // what cannot be read differs in every field
		return document
	}
	t := transition{to: parse(to)}
	for _, text := range from {
		t.from = append(t.from, parse(text))
	}
	return t
}

func (t transition) changes(fields ...string) bool {
	value := func(config overlay.Document, field string) any {
		if text, _ := config[field].(string); strings.EqualFold(text, "none") { // the default of every policy
			return nil
		}
		return config[field]
	}
	return slices.ContainsFunc(t.from, func(from overlay.Document) bool {
		return slices.ContainsFunc(fields, func(field string) bool {
			return !reflect.DeepEqual(value(from, field), value(t.to, field))
		})
	})
}

// movesPods reports whether the CPUs, memory or cgroups that running pods were given stop being valid.
func (t transition) movesPods() bool {
	pins := t.to["cpuManagerPolicy"] == "static" || t.to["memoryManagerPolicy"] == "Static"
	return t.changes("cpuManagerPolicy", "memoryManagerPolicy", "topologyManagerPolicy", "cgroupRoot", "cgroupsPerQOS") ||
		pins && t.changes("cpuManagerPolicyOptions", "reservedSystemCPUs", "reservedMemory", "kubeReserved", "systemReserved")
}

// dropCheckpoints removes what the kubelet has noted of its pods' CPUs and memory. It does not start if that disagrees
// with its policy.
func dropCheckpoints() remote.Cmd {
	return remote.Script("drop checkpoints", `systemctl stop kubelet.service; rm -f -- "$@"`,
		layout.KubeletDir+"/cpu_manager_state", layout.KubeletDir+"/memory_manager_state")
}

// refuse finds the changes that a kubelet would not survive, and those that it would take to the harm of its pods.
func (t transition) refuse(ctx context.Context, h *host.Host, cluster kubeadmconfig.Cluster, flags string) error {
	defaults := cluster.KubeletDefaults()
	leaves := func(field string) bool { return t.changes(field) && t.to[field] != defaults[field] }
	reserves := t.to["reservedSystemCPUs"] != nil || strings.Contains(flags, "reserved") ||
		overlay.Get[any](t.to, "kubeReserved", "cpu") != nil || overlay.Get[any](t.to, "systemReserved", "cpu") != nil
	driver, newDriver := t.from[0]["cgroupDriver"], t.to["cgroupDriver"]
	switch {
	case driver != nil && newDriver != nil && driver != newDriver:
		return diag.Refuse("the kubelet's cgroupDriver cannot change from %v to %v on a running node: no pod starts "+
			"while containerd has the other one; set services.kubeadm_kubelet.cgroupDriver to %[1]v", driver, newDriver)
	case leaves("clusterDomain"):
		return diag.Refuse("the kubelet's clusterDomain cannot leave the cluster's dnsDomain, %v: "+
			"pods would resolve no Service",
			defaults["clusterDomain"])
	case leaves("staticPodPath") && h.Is(inventory.ControlPlane):
		return diag.Refuse("the kubelet's staticPodPath cannot leave %v on a control plane: its static Pods would stop",
			defaults["staticPodPath"])
	case t.changes("cpuManagerPolicy") && t.to["cpuManagerPolicy"] == "static" && !reserves:
		return diag.Refuse(`cpuManagerPolicy: static needs a CPU for the system; set reservedSystemCPUs, such as "0"`)
	case t.changes("evictionHard", "evictionSoft"):
		return t.refuseEvictions(ctx, h)
	}
	return nil
}

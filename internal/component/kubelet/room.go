package kubelet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/cpuset"

	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/remote"
)

// overcommits reports whether the node's pods stop fitting. A kubelet readmits them as it starts, and fails those that
// do not fit, with no regard for budgets. Where a drain would not make room, the change is refused.
func (t transition) overcommits(ctx context.Context, rollout Rollout) (bool, error) {
	if rollout.Load == nil ||
		!t.changes("maxPods", "podsPerCore", "kubeReserved", "systemReserved", "reservedSystemCPUs", "evictionHard") {
		return false, nil
	}
	load, err := rollout.Load(ctx)
	if err != nil {
		return false, err
	}
	if rollout.Drained == nil {
		load.Staying = load.Requested
	}
	before, after, overcommitted := allocatable(t.from[0], load.Capacity), allocatable(t.to, load.Capacity), false
	for name, room := range after {
		requested, staying := load.Requested[name], load.Staying[name]
		if room >= before[name] || room >= requested.MilliValue() {
			continue
		}
		if overcommitted = true; room < staying.MilliValue() {
			return false, diag.Refuse("with these kubelet settings the node has too little room (%s: %s) "+
				"for the pods that cannot leave it, which need %s",
				name, resource.NewMilliQuantity(max(room, 0), staying.Format), &staying)
		}
	}
	return overcommitted, nil
}

// allocatable is what a configuration leaves for pods, in thousandths.
func allocatable(config overlay.Document, capacity corev1.ResourceList) map[corev1.ResourceName]int64 {
	milli := func(path ...string) int64 {
		quantity, _ := resource.ParseQuantity(fmt.Sprint(overlay.Get[any](config, path...))) // zero if it is not set
		return quantity.MilliValue()
	}
	room := map[corev1.ResourceName]int64{corev1.ResourcePods: cmp.Or(milli("maxPods"), 110_000)}
	if perCore := milli("podsPerCore") * capacity.Cpu().Value(); perCore > 0 {
		room[corev1.ResourcePods] = min(room[corev1.ResourcePods], perCore)
	}
	for name, signal := range map[corev1.ResourceName]string{
		corev1.ResourceCPU: "", corev1.ResourceMemory: "memory.available",
		corev1.ResourceEphemeralStorage: "nodefs.available",
	} {
		total := capacity[name]
		room[name] = total.MilliValue() - milli("kubeReserved", string(name)) - milli("systemReserved", string(name)) -
			1000*bytesOf(thresholdOf(config, "evictionHard", signal), total.Value())
	}
	if cpus, _ := cpuset.Parse(overlay.Get[string](config, "reservedSystemCPUs")); cpus.Size() > 0 {
		room[corev1.ResourceCPU] = capacity.Cpu().MilliValue() - 1000*int64(cpus.Size())
	}
	return room
}

// roomScript prints the total and the available KiB of memory, of the kubelet's disk and of containerd's.
const roomScript = `
awk '/^MemTotal:/ { total = $2 } /^MemAvailable:/ { print total, $2 }' /proc/meminfo
df -Pk ` + layout.KubeletDir + `/ /var/lib/containerd/ 2>/dev/null | awk 'NR > 1 { print $2, $4 }'`

// refuseEvictions finds a raised threshold that the host is already below. A rollback would not undo the evictions.
func (t transition) refuseEvictions(ctx context.Context, h *host.Host) error {
	output, err := h.Query(ctx, remote.Script("room", roomScript))
	if err != nil {
		return err
	}
	signals := []string{"memory.available", "nodefs.available", "imagefs.available"}
	for i, line := range slices.Collect(strings.Lines(output)) {
		var total, available int64
		if _, err := fmt.Sscan(line, &total, &available); err != nil || i >= len(signals) {
			return fmt.Errorf("cannot read the host's memory and disk space from %q", line)
		}
		for _, field := range []string{"evictionHard", "evictionSoft"} {
			threshold, before := thresholdOf(t.to, field, signals[i]), thresholdOf(t.from[0], field, signals[i])
			if bytesOf(threshold, total<<10) > max(available<<10, bytesOf(before, total<<10)) {
				return diag.Refuse("%s has %s: %s, and the host has only %d MiB available: "+
					"the kubelet would exit or evict every pod",
					field, signals[i], threshold, available>>10)
			}
		}
	}
	return nil
}

// thresholdOf knows that the kubelet's default thresholds hold only while no hard one is set.
func thresholdOf(config overlay.Document, field, signal string) string {
	if field == "evictionHard" && config[field] == nil {
		defaults := map[string]string{"memory.available": "100Mi", "nodefs.available": "10%", "imagefs.available": "15%"}
		return defaults[signal]
	}
	return overlay.Get[string](config, field, signal)
}

// bytesOf gives zero for 100%, which switches a threshold off, and for what the kubelet itself will refuse.
func bytesOf(threshold string, total int64) int64 {
	if number, isShare := strings.CutSuffix(threshold, "%"); isShare {
		percent, _ := strconv.ParseFloat(number, 64)
		if percent >= 100 {
			return 0
		}
		return int64(percent / 100 * float64(total))
	}
	quantity, _ := resource.ParseQuantity(threshold)
	return quantity.Value()
}

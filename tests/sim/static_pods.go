package sim

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Containers returns the IDs of the static Pods' containers, by host/component.
func (w *World) Containers() map[string]string {
	defer w.lock()()
	ids := map[string]string{}
	for _, h := range w.hosts {
		for component, running := range h.containers {
			if running != nil {
				ids[h.name+"/"+component] = fmt.Sprint(running.id)
			}
		}
	}
	return ids
}

// BreakStaticPods keeps those whose manifest has a text from starting. An empty text mends them.
func (w *World) BreakStaticPods(text string) {
	defer w.lock()()
	w.brokenManifest = text
}

// Evictions returns a line for each node whose pods were evicted, with the nodes that the scheduler would then avoid.
func (w *World) Evictions() []string {
	defer w.lock()()
	return slices.Compact(slices.Clone(w.evictions))
}

func (w *World) noteEviction(from string) {
	var avoided []string
	for _, h := range w.hosts {
		if node := h.node(); node != nil && h.name != from && slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
			return taint.Effect == corev1.TaintEffectPreferNoSchedule
		}) {
			avoided = append(avoided, h.name)
		}
	}
	w.evictions = append(w.evictions, fmt.Sprint(from, " avoids ", avoided))
}

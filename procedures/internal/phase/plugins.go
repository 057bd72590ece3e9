package phase

import (
	"installer/internal/component/plugins"
	"installer/internal/engine"
)

// Plugins adds the plugins one after another, once the hosts have had their turn, and returns the pod network's step,
// if any. A host that has failed does not keep the network from the others. Removals come last, so that what has only
// moved to another plugin stays.
func Plugins(g *Graph, addons *engine.Step) (network *engine.Step) {
	if g.Plugins == nil {
		return nil
	}
	earlier, watching := g.stepsSoFar()
	last := g.Barrier("before plugins", addons).Following(earlier...)
	add := func(verb string, step plugins.Step) {
		if last = g.Add(verb+step.Name, "", step.Action, last); !step.Network { // it may need to reach a kubelet
			last.Following(watching...)
		}
	}
	removals := g.Plugins.Removals()
	for _, step := range removals {
		if step.Network { // it must not run beside the new one
			add("remove plugin ", step)
		}
	}
	for _, step := range g.Plugins.Installs() {
		if add("plugin ", step); step.Network {
			network = last
		}
	}
	for _, step := range removals {
		if !step.Network {
			add("remove plugin ", step)
		}
	}
	return network
}

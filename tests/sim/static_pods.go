package sim

import "fmt"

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

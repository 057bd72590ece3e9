package phase

import (
	"installer/internal/engine"
	"installer/internal/kube"
	"installer/internal/policy"
	"installer/internal/resource"
)

// namespacesNote is in the cluster's record while a namespace may have labels from rbac.pss.
const namespacesNote = "namespaces"

const labelStep = "label namespaces"

func namespaceLabels(g *Graph) kube.NamespaceLabels {
	return policy.NamespaceLabels(g.Inventory.RBAC.PodSecurity)
}

// LabelRunningNamespaces labels namespaces before an API server restarts with stricter defaults, which they may be the
// exceptions to. It returns what stands for the endpoint from here on.
func LabelRunningNamespaces(g *Graph, endpoint *engine.Step) *engine.Step {
	if g.Live == nil || len(namespaceLabels(g)) == 0 {
		return endpoint
	}
	return labelNamespaces(g, endpoint)
}

// LabelNewNamespaces does the same before the plugins, where there was no API at the start.
func LabelNewNamespaces(g *Graph, stored *engine.Step) {
	if g.Live == nil && len(namespaceLabels(g)) > 0 {
		labelNamespaces(g, stored)
	}
}

func labelNamespaces(g *Graph, need *engine.Step) *engine.Step {
	return g.Add(labelStep, "", engine.Sequence{
		setNote(g.Cluster, namespacesNote, "in use"), namespaceLabels(g).Set(g.API),
	}, need)
}

// UnlabelNamespaces takes our labels away once the API servers have the defaults that then apply.
func UnlabelNamespaces(g *Graph, stored *engine.Step) {
	labels := namespaceLabels(g)
	if len(labels) > 0 || g.Note(namespacesNote) != "" {
		g.addLast("unlabel namespaces", engine.Sequence{
			labels.Prune(g.API), resource.If(len(labels) == 0, setNote(g.Cluster, namespacesNote, "")),
		}, stored)
	}
}

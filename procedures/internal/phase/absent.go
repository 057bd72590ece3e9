package phase

import (
	"context"
	"fmt"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/resource"
)

// FailFor makes a run fail for the nodes that do not answer, without holding up the others.
func FailFor(g *engine.Graph, nodes []cluster.Absent, outcome string) {
	for _, absent := range nodes {
		failure := fmt.Errorf("%s: %w", outcome, absent.Err)
		change := engine.Change{Kind: "host", Name: absent.Name, Summary: failure.Error()}
		g.Add("connect", absent.Name, resource.Due(change, func(context.Context) error { return failure }))
	}
}

// FailForAbsent is FailFor all that do not answer.
func FailForAbsent(g *Graph) { FailFor(&g.Graph, g.Missing(), "not checked") }

// ShowLeftAlone has a plan count as differences those that another command must remove.
func ShowLeftAlone(g *Graph) {
	for _, left := range g.LeftAlone {
		g.Add(left.Subject, left.Node, resource.Due(engine.Change{Kind: "node", Name: left.Node, Summary: left.Advice}, nil))
	}
}

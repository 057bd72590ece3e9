package procedures

import (
	"context"
	"strings"
	"testing"

	"installer/internal/cluster"
	"installer/internal/cluster/clustertest"
	"installer/internal/host/hosttest"
	"installer/internal/runner"
)

func TestTheInitNode(t *testing.T) {
	for want, states := range map[string]map[string]string{"cp1": nil, "cp2": {"cp2": clustertest.HalfInitialised}} {
		procedure, err := Install(t.Context(), clustertest.Open(t, clustertest.FiveHosts, states), "")
		if err != nil {
			t.Fatal(err)
		}
		var inits, joiners []string
		for _, step := range procedure.Graph.Steps {
			switch step.Name {
			case "init":
				inits = append(inits, step.Host)
			case "join":
				joiners = append(joiners, step.Host)
			}
		}
		hosttest.WantEqual(t, strings.Join(inits, " "), want)
		hosttest.WantEqual(t, len(joiners), 4)
	}
}

func TestInitIsNeverChosenWhileAnyHostMayHoldACluster(t *testing.T) {
	const orphaned = ": is part of a cluster, but no control plane that answers is"
	for _, test := range []struct {
		states map[string]string
		want   string
	}{
		{map[string]string{"w2": clustertest.Worker}, "w2" + orphaned},
		{map[string]string{"cp3": clustertest.ControlPlane + "joining join\n"}, "cp3" + orphaned},
		{map[string]string{"cp1": clustertest.ControlPlane + "joining join\n"}, "cp1" + orphaned},
		{map[string]string{"cp1": clustertest.HalfInitialised, "w1": clustertest.Worker}, "w1" + orphaned},
		{map[string]string{"cp1": clustertest.HalfInitialised, "cp2": clustertest.HalfInitialised}, "cp2" + orphaned},
		{map[string]string{"cp1": "etcd-data\n"}, "cp1: holds what is left of a cluster"},
		{map[string]string{"cp2": clustertest.Down, "w2": clustertest.Down}, "cp2, w2: host is unreachable"},
		{map[string]string{"cp1": clustertest.Down, "cp2": clustertest.Down, "cp3": clustertest.Down}, "cp1, cp2, cp3: host is unreachable"},
		// The survey goes on to ask the member, which this one does not answer.
		{map[string]string{"cp3": clustertest.ControlPlane}, "cp3: " + clustertest.ErrOnlyFacts.Error()},
	} {
		for _, build := range []func(context.Context, *cluster.Cluster, string) (*runner.Procedure, error){Install, Apply} {
			_, err := build(t.Context(), clustertest.Open(t, clustertest.FiveHosts, test.states), "")
			hosttest.WantError(t, err, test.want)
		}
	}
}

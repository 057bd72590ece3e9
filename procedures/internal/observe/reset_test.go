package observe

import (
	"errors"
	"strings"
	"testing"

	"installer/internal/cluster"
	"installer/internal/cluster/clustertest"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func clusterInStates(states ...host.State) *cluster.Cluster {
	c := &cluster.Cluster{Source: cluster.Source{Inventory: newRemovable().inv}}
	for i, state := range states {
		h := host.New(c.Inventory.Nodes[i+1], nil)
		h.Facts.State = state
		c.Hosts = append(c.Hosts, h)
	}
	return c
}

func TestResetRefusesOnlyForeignHosts(t *testing.T) {
	member := host.State{Cluster: "demo", CA: "a", KubeletConf: true}
	for name, test := range map[string]struct {
		states []host.State
		want   string
	}{
		"adopted":               {[]host.State{{CA: "a", KubeletConf: true}, {CA: "a", KubeletConf: true}}, ""},
		"half installed":        {[]host.State{{Cluster: "demo", CA: "a", Joining: "init"}, {Cluster: "demo"}, {EtcdData: true}}, ""},
		"half reset":            {[]host.State{{Cluster: "demo", KubeletConf: true}, member}, ""},
		"claimed, though bare":  {[]host.State{member, {Cluster: "prod"}}, "cp2: belongs to the cluster prod"},
		"another CA":            {[]host.State{member, member, {CA: "b", KubeletConf: true}}, "cp3: belongs to another cluster"},
		"records of a new kind": {[]host.State{{Format: "9"}}, "newer installer"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := ForReset(t.Context(), clusterInStates(test.states...))
			clustertest.WantRefused(t, err, test.want)
		})
	}
}

func TestRebootPicksHostsThatAnswer(t *testing.T) {
	c := clusterInStates(host.State{}, host.State{})
	c.Absent = []cluster.Absent{{Node: inventory.Node{Name: "cp3"}, Err: errors.New("no route")}}

	hosts, err := pickHosts(c, []string{"cp2", "cp1", "cp2"})
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, strings.Join(cluster.Names(hosts), " "), "cp1 cp2")
	_, err = pickHosts(c, nil)
	hosttest.WantError(t, err, "cp3: no route", "name the other hosts")
	_, err = pickHosts(c, []string{"cp9"})
	clustertest.WantRefused(t, err, `no node "cp9"`)
}

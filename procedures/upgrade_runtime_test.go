package procedures

import (
	"testing"

	"installer/internal/catalog"
	"installer/internal/component/containerd"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func atMinor(minor catalog.Minor) *inventory.Cluster {
	return &inventory.Cluster{Version: catalog.Version{Minor: minor}}
}

func TestTheHopThatMovesContainerd(t *testing.T) {
	hops := []*inventory.Cluster{atMinor(35), atMinor(36), atMinor(37)}
	for _, c := range []struct {
		state      containerd.State
		from, want catalog.Minor
	}{
		{containerd.State{Version: "1.7.24"}, 34, 35},
		{containerd.State{Version: "1.7.28"}, 34, 36},
		{containerd.State{Version: "1.7.28", Staged: true}, 34, 36},
		{containerd.State{Version: "2.2.1"}, 34, 37},
		{containerd.State{Version: "2.3.8", Staged: true}, 34, 0},
		{containerd.State{Version: "2.3.8", Staged: true, Moving: true}, 35, 35},
		{containerd.State{Version: "1.7.24"}, 35, 36},
		{containerd.State{Version: "1.7.24", Staged: true}, 35, 35},
	} {
		var got catalog.Minor
		if hop := hopThatMoves(c.state, c.from, hops); hop != nil {
			got = hop.Version.Minor
		}
		if got != c.want {
			t.Errorf("%+v from %s moves in %s; want %s", c.state, c.from, got, c.want)
		}
	}
}

func TestABundleForAnotherMinorHasTheArchive(t *testing.T) {
	h := host.New(inventory.Node{Roles: []inventory.Role{inventory.Worker}}, nil)
	chosen := atMinor(35)
	chosen.Services.Packages.Associations = map[string]any{"containerd": map[string]any{"package_name": "containerd.io"}}
	for to, files := range map[*inventory.Cluster]int{atMinor(34): 0, atMinor(35): 2, chosen: 0} {
		hosttest.WantEqual(t, len(runtimeFiles(h, atMinor(34), to)), files)
	}
}

package procedures

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// writable reopens an upgrade's hosts as machines that take files.
func writable(t *testing.T, u *upgrade) map[string]*hosttest.Machine {
	t.Helper()
	machines := map[string]*hosttest.Machine{}
	for _, h := range u.Hosts {
		machines[h.Name] = hosttest.New(t)
	}
	c, err := cluster.Open(t.Context(), cluster.Source{Inventory: u.Inventory, Connect: func(_ context.Context, node inventory.Node) (remote.Conn, error) {
		state := joinedWorker
		if node.Is(inventory.ControlPlane) {
			state = joinedPlane
		}
		return factsOnly{machines[node.Name].Host().Conn(), fmt.Sprintf("%saddress eth0 %s/24\n%s", soundFacts, node.InternalAddress, state)}, nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	u.Cluster = c
	return machines
}

func TestTheJournalKeepsOnlyWhatItSaysOfTheHopInProgress(t *testing.T) {
	for _, test := range []struct{ name, running, unfinished, to, want string }{
		{"resumed", "1.35.2", "1.35.2 1.36.2", "", `8 [v1.35.2 v1.36.2] "before.tar.gz" true`},
		{"resumed to go further", "1.35.2", "1.35.2", "1.36.2", `8 [v1.35.2 v1.36.2] "before.tar.gz" true`},
		{"one hop overtaken by hand", "1.35.4", "1.35.2 1.36.2", "", `8 [v1.36.2] "" false`},
		{"all overtaken by hand", "1.36.2", "1.35.2", "", `8 [] "" false`},
		{"overtaken, and going further", "1.36.2", "1.35.2", "1.37.2", `8 [v1.37.2] "" false`},
	} {
		t.Run(test.name, func(t *testing.T) {
			u := planned(t, test.running, "", "", test.to, test.unfinished)
			u.journal.Serial, u.journal.Snapshot, u.journal.Applied = 7, "before.tar.gz", true
			machines := writable(t, u)
			hosttest.WantEqual(t, engine.Converge(t.Context(), u.begin()), nil)
			for _, name := range []string{"cp1", "cp2", "cp3"} {
				var journal cluster.Journal
				hosttest.WantEqual(t, json.Unmarshal([]byte(machines[name].Read("/var/lib/installer/upgrade.json")), &journal), nil)
				hosttest.WantEqual(t, fmt.Sprintf("%d %v %q %t", journal.Serial, journal.Hops, journal.Snapshot, journal.Applied), test.want)
			}
		})
	}
}

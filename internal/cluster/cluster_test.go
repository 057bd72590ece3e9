package cluster

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func planesOn(machines ...*hosttest.Machine) *Cluster {
	c := &Cluster{}
	for i, m := range machines {
		m.Node.Name = fmt.Sprint("cp", i+1)
		c.UseLast(m.Host())
	}
	return c
}

func TestJournalFormat1(t *testing.T) {
	fixture, err := os.ReadFile("testdata/journal-format-1.json")
	hosttest.WantEqual(t, err, nil)
	stale, newest, without := hosttest.New(t), hosttest.New(t), hosttest.New(t)
	stale.Write("/var/lib/installer/upgrade.json", `{"format":1,"serial":6,"hops":["v1.32.3"]}`)
	newest.Write("/var/lib/installer/upgrade.json", string(fixture))
	c := planesOn(stale, newest, without)

	journal, err := c.ReadJournal(t.Context())
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, fmt.Sprint(journal), "{1 7 [v1.33.4 v1.34.0-rc.1] /home/admin/.installer/snapshots/before.tar.gz true}")

	hosttest.WantEqual(t, c.WriteJournal(t.Context(), &journal), nil)
	for _, m := range []*hosttest.Machine{stale, newest, without} {
		hosttest.WantEqual(t, m.Read(journalPath), strings.Replace(string(fixture), `"serial":7`, `"serial":8`, 1))
	}
}

func TestAFinishedUpgradeOutranksAStaleCopy(t *testing.T) {
	stale, finished := hosttest.New(t), hosttest.New(t)
	stale.Write(journalPath, `{"format":1,"serial":3,"hops":["v1.32.3"]}`)
	finished.Write(journalPath, `{"format":1,"serial":4,"hops":[]}`)
	journal, err := planesOn(stale, finished).ReadJournal(t.Context())
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, len(journal.Hops), 0)
}

func TestAJournalThatCannotBeReadIsAnError(t *testing.T) {
	for text, want := range map[string]string{`{"format":2,"serial":1}`: "a newer installer wrote", `{"format":1,"ser`: "unexpected end"} {
		m := hosttest.New(t)
		m.Write(journalPath, text)
		_, err := planesOn(m).ReadJournal(t.Context())
		hosttest.WantError(t, err, "cp1: "+journalPath, want)
	}
}

func TestLimits(t *testing.T) {
	plane := inventory.Node{Roles: []inventory.Role{inventory.ControlPlane, inventory.Worker}}
	worker := inventory.Node{Roles: []inventory.Role{inventory.Worker}}
	for _, test := range []struct {
		window                     string
		workers, unavailable, want int
	}{
		{"10%", 0, 0, 1}, {"10%", 5, 0, 1}, {"10%", 29, 0, 2}, {"10%", 30, 0, 3}, {"100%", 4, 0, 4}, {"3", 10, 0, 3}, {"3", 10, 1, 2}, {"3", 10, 5, 1},
	} {
		inv := &inventory.Cluster{Nodes: []inventory.Node{plane, plane, plane}, Rollout: inventory.Rollout{MaxUnavailable: test.window}}
		for range test.workers {
			inv.Nodes = append(inv.Nodes, worker)
		}
		limits := (&Cluster{Source: Source{Inventory: inv}}).NewLimits(test.unavailable)
		if got := limits.For(host.New(worker, nil)); got.Size != test.want || !got.Rolling {
			t.Errorf("%+v: the workers' window is %+v", test, got)
		}
		if got := limits.For(host.New(plane, nil)); got.Size != 1 || !got.Rolling || limits.Balancers.Size != 1 {
			t.Errorf("%+v: control planes or balancers do not go one at a time", test)
		}
	}
}

func TestAMinorIsResolvedThroughTheProxy(t *testing.T) {
	m := hosttest.New(t)
	m.Facts.Programs = []string{"curl"}
	m.Fake("curl", `[ "$https_proxy" = http://proxy.example:3128 ] && echo v1.31.99`)
	c := &Cluster{Hosts: []*host.Host{m.Host()}}
	c.Inventory = &inventory.Cluster{}
	c.Inventory.Proxy.HTTPS = "http://proxy.example:3128"
	c.Hosts[0].Settle(c.Inventory)
	hosttest.WantEqual(t, c.Resolve(t.Context(), 31).String(), "v1.31.99")
}

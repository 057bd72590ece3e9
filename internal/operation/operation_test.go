package operation

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/host/hosttest"
)

func controlPlanesOn(machines ...*hosttest.Machine) *cluster.Cluster {
	c := &cluster.Cluster{}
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
	c := controlPlanesOn(stale, newest, without)

	journal, err := ReadJournal(t.Context(), c)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, fmt.Sprint(journal), "{{1 7} [v1.33.4 v1.34.0-rc.1] /home/admin/.installer/snapshots/before.tar.gz true false []}")

	hosttest.WantEqual(t, UpdateJournal(t.Context(), c, func(*Journal) {}), nil)
	for _, m := range []*hosttest.Machine{stale, newest, without} {
		hosttest.WantEqual(t, m.Read(journalPath), strings.Replace(string(fixture), `"serial":7`, `"serial":8`, 1))
	}
}

func TestAFinishedUpgradeOutranksAStaleCopy(t *testing.T) {
	stale, finished := hosttest.New(t), hosttest.New(t)
	stale.Write(journalPath, `{"format":1,"serial":3,"hops":["v1.32.3"]}`)
	finished.Write(journalPath, `{"format":1,"serial":4,"hops":[]}`)
	journal, err := ReadJournal(t.Context(), controlPlanesOn(stale, finished))
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, len(journal.Hops), 0)
}

func TestAJournalThatCannotBeReadIsAnError(t *testing.T) {
	for text, want := range map[string]string{`{"format":2,"serial":1}`: "a newer installer wrote", `{"format":1,"ser`: "unexpected end"} {
		m := hosttest.New(t)
		m.Write(journalPath, text)
		_, err := ReadJournal(t.Context(), controlPlanesOn(m))
		hosttest.WantError(t, err, "cp1: "+journalPath, want)
	}
}

func TestTheJournalKeepsOnlyWhatItSaysOfTheHopInProgress(t *testing.T) {
	a, b := catalog.Version{Minor: 35}, catalog.Version{Minor: 36}
	for _, test := range []struct {
		hops []catalog.Version
		kept bool
	}{{[]catalog.Version{a}, true}, {[]catalog.Version{a, b}, true}, {[]catalog.Version{b}, false}, {nil, false}} {
		journal := Journal{Hops: []catalog.Version{a, b}, Snapshot: "before.tar.gz", Applied: true}
		if journal.SetHops(test.hops); journal.Applied != test.kept || (journal.Snapshot != "") != test.kept {
			t.Errorf("with the hops %s the journal is %+v", test.hops, journal)
		}
	}
}

func TestWhatMayRunDuringWhat(t *testing.T) {
	upgrading, restoring := Record{Upgrade: Journal{Hops: []catalog.Version{{Minor: 35}}}}, Record{Restoring: []string{"cp1"}}
	for command, want := range map[Command]string{
		Apply: "false false", Upgrade: "true false", Reboot: "false true", RenewCertificates: "false true", RemoveNode: "false true",
	} {
		hosttest.WantEqual(t, fmt.Sprint(upgrading.Admit(command) == nil, restoring.Admit(command) == nil), want)
		hosttest.WantEqual(t, Record{}.Admit(command), nil)
	}
}

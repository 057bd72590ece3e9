package preflight

import (
	"strings"
	"testing"

	"installer/internal/cluster"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestOwnPlanes(t *testing.T) {
	const cp, worker = inventory.ControlPlane, inventory.Worker
	ours, theirs := planeOf("ours", "A"), planeOf("theirs", "B")
	for _, test := range []struct {
		name          string
		controlPlanes host.State
		role          inventory.Role
		state         host.State
		own           string
		warnings      int
		problem       string
	}{
		{"all ours", ours, cp, ours, "x cp1 cp2", 0, ""},
		{"adopted", planeOf("", "A"), worker, workerOf("", "A"), "cp1 cp2", 0, ""},
		{"a worker of another", ours, worker, workerOf("theirs", "B"), "cp1 cp2", 1, ""},
		{"a control plane of another", ours, cp, theirs, "cp1 cp2", 1, ""},
		{"a control plane of a namesake", ours, cp, planeOf("ours", "B"), "cp1 cp2", 1, ""},
		{"the only one of ours", theirs, cp, ours, "x", 2, ""},
		{"another name", theirs, worker, host.State{}, "", 0, "cp1, cp2: belongs to the cluster theirs"},
		{"joined to another by hand", theirs, cp, planeOf("", "B"), "x", 0, "cp1, cp2: belongs to the cluster theirs"},
	} {
		c := twoPlanesAnd(test.controlPlanes, test.role, test.state)
		for _, h := range c.With(cp) {
			c.UseLast(h)
		}
		own, report := OwnControlPlanes(c)
		wantVerdict(t, test.name, report, test.problem)
		hosttest.WantEqual(t, strings.Join(cluster.Names(own), " "), test.own)
		hosttest.WantEqual(t, len(report.Warnings), test.warnings)
	}
}

func TestTwoNamesakesInEqualNumbersAreInDoubt(t *testing.T) {
	c := twoPlanesAnd(planeOf("ours", "A"), inventory.ControlPlane, planeOf("ours", "B"))
	c.Hosts = c.Hosts[:2]
	for _, h := range c.Hosts {
		c.UseLast(h)
	}
	_, report := OwnControlPlanes(c)
	wantVerdict(t, "one of each", report, "cp1: belongs to another cluster than x")
}

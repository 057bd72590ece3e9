package main

import (
	"fmt"
	"regexp"
	"strings"
)

// The components share their gates, and this is the smallest of those that check them before they print their version.
const gateProgram = "kube-scheduler"

var (
	gateInHelp  = regexp.MustCompile(`(?m)^\s+(?:kube:)?([A-Z]\w+)=true\|false`)
	unknownGate = regexp.MustCompile(`unrecognized feature gate: (\w+)`)
	lockedGate  = regexp.MustCompile(`cannot set feature gate (\w+) to \w+, feature is locked`)
)

type gateTable struct{ Added, Removed, LockedOn, LockedOff byMinor }

func refreshGates(releases []release) error {
	var table gateTable
	if err := readTable("component_gates.yaml", &table); err != nil {
		return err
	}
	if err := table.follow(releases); err != nil {
		return err
	}
	return writeTable("component_gates.yaml",
		"# Kubernetes' own feature gates. The oldest minor also stands for those before it.\n"+
			"\n# By the first minor whose components take the name.\n"+table.Added.text("added")+
			"\n# By the first minor whose components refuse the name.\n"+table.Removed.text("removed")+
			"\n# By the first minor whose components refuse the value false.\n"+table.LockedOn.text("lockedOn")+
			"\n# The same for true.\n"+table.LockedOff.text("lockedOff"))
}

// follow carries the names from minor to minor, since the help leaves out a gate that is finished or deprecated.
func (t gateTable) follow(releases []release) error {
	var known, notYet []string
	groups := []string{"AllAlpha", "AllBeta"}
	for _, r := range releases {
		listed, err := r.list(gateInHelp, gateProgram, "--help")
		if err != nil {
			return err
		}
		minor := r.version.Minor
		named := union(known, listed, t.Removed[minor], t.LockedOn[minor], t.LockedOff[minor])
		untried := without(union(t.Added.upTo(minor), notYet), union(named, t.Removed.upTo(minor)))
		candidates := without(union(named, untried), groups)
		refused, lockedOn, err := refusedGates(r, candidates, false)
		if err != nil {
			return err
		}
		gone := without(refused, untried)
		known, notYet = without(candidates, refused), without(refused, gone)
		_, lockedOff, err := refusedGates(r, without(known, lockedOn), true)
		if err != nil {
			return err
		}
		ofOthers, err := r.list(gateInHelp, "kubelet", "--help") // the scheduler alone can lack a gate
		if err != nil {
			return err
		}
		t.Added.observe(minor, without(union(known, ofOthers), groups), without(notYet, ofOthers))
		t.Removed.observe(minor, gone, known)
		t.LockedOn.observe(minor, lockedOn, without(known, lockedOn))
		t.LockedOff.observe(minor, lockedOff, without(known, lockedOff))
	}
	return nil
}

// refusedGates sets all the gates at once, and drops those that the program objects to until it objects to none.
func refusedGates(r release, names []string, value bool) (gone, locked []string, err error) {
	for len(names) > 0 {
		setting := fmt.Sprint("=", value)
		output, ok, err := r.run(gateProgram, "--version", "--feature-gates="+strings.Join(names, setting+",")+setting)
		if err != nil {
			return nil, nil, err
		}
		unknown, fixed := matches(unknownGate, output), matches(lockedGate, output)
		if len(unknown)+len(fixed) == 0 {
			// What gates need of each other is checked last.
			if !ok && !strings.Contains(output, "depends on") {
				return nil, nil, fmt.Errorf("%s %s: %.500s", gateProgram, r.version, output)
			}
			break
		}
		gone, locked, names = union(gone, unknown), union(locked, fixed), without(names, union(unknown, fixed))
	}
	return gone, locked, nil
}

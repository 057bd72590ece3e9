package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"installer/internal/catalog"
)

// program has some flags or gates, of which its help shows only those listed. Like the real ones, it names one fault at a time.
type program struct{ listed, hidden, lockedOn []string }

func (p program) at(minor catalog.Minor) release {
	has := func(name string) bool { return slices.Contains(slices.Concat(p.listed, p.hidden, p.lockedOn), name) }
	return release{catalog.Version{Minor: minor}, func(_ string, args ...string) (string, bool, error) {
		switch args[0] {
		case "--help":
			var help strings.Builder
			for _, name := range p.listed {
				fmt.Fprintf(&help, "      --%s string\n          kube:%[1]s=true|false (BETA - default=true)\n", name)
			}
			return help.String(), true, nil
		case "--version":
			for item := range strings.SplitSeq(strings.TrimPrefix(args[1], "--feature-gates="), ",") {
				if name, value, _ := strings.Cut(item, "="); !has(name) {
					return "unrecognized feature gate: " + name, false, nil
				} else if value == "false" && slices.Contains(p.lockedOn, name) {
					return "cannot set feature gate " + name + " to false, feature is locked to true", false, nil
				}
			}
		default:
			if flag, _, _ := strings.Cut(args[0], "="); !has(flag[2:]) {
				return "unknown flag: " + flag, false, nil
			}
		}
		return "", true, nil
	}}
}

func want(t *testing.T, got any, text string) {
	t.Helper()
	if fmt.Sprint(got) != text {
		t.Errorf("got %v, want %s", got, text)
	}
}

func TestAFlagIsGoneWhenItIsRefusedAndNotWhenItIsHidden(t *testing.T) {
	table := flagTable{Added: byMinor{29: {"secret", "slip"}}, Removed: byMinor{29: {"ancient", "wrong"}, 33: {"later", "old"}}}
	want(t, table.follow([]release{
		program{listed: []string{"kept", "old"}, hidden: []string{"wrong", "shy"}}.at(29),
		program{listed: []string{"kept", "shy"}, hidden: []string{"old", "wrong", "secret"}}.at(30),
		program{listed: []string{"kept", "shy", "new"}, hidden: []string{"wrong", "secret"}}.at(31),
	}, "kubelet"), "<nil>")
	want(t, table.Added.text("a"), "a:\n  29: [kept, old, shy, wrong]\n  30: [secret]\n  31: [new]\n")
	want(t, table.Removed.text("r"), "r:\n  29: [ancient]\n  31: [old]\n  33: [later]\n")
}

func TestAGateIsFollowedFromBetaToItsRemoval(t *testing.T) {
	table := gateTable{byMinor{29: {"Shy", "Slip"}}, byMinor{29: {"Ancient"}}, byMinor{29: {"Reopened"}}, byMinor{}}
	want(t, table.follow([]release{
		program{listed: []string{"Beta", "Done"}, lockedOn: []string{"Reopened"}}.at(29),
		program{listed: []string{"Beta"}, hidden: []string{"Reopened"}, lockedOn: []string{"Done"}}.at(30),
		program{listed: []string{"Beta"}, hidden: []string{"Reopened", "Shy"}}.at(31),
	}), "<nil>")
	want(t, table.Added.text("a"), "a:\n  29: [Beta, Done, Reopened]\n  31: [Shy]\n")
	want(t, table.Removed.text("a")+table.LockedOn.text("b")+table.LockedOff.text("c"), "a:\n  29: [Ancient]\n  31: [Done]\nb:\n  30: [Done]\nc: {}\n")
}

func TestMinorsMustFollowEachOther(t *testing.T) {
	all := []release{{version: catalog.Version{Minor: 30}}, {version: catalog.Version{Minor: 30, Patch: 2}}, {version: catalog.Version{Minor: 31}}}
	newest, _ := newestOfEachMinor(all)
	want(t, fmt.Sprint(len(newest), newest[0].version, all[0].version), "2 v1.30.2 v1.30.0")
	_, err := newestOfEachMinor(append(all, release{version: catalog.Version{Minor: 33}}))
	want(t, err, "the programs of 1.32 are missing; the minors must follow each other")
}

func TestPhasesAreReadFromTheHelp(t *testing.T) {
	want(t, phasesIn("usage  here\n```\npreflight    Run checks\naddon        Install\n  /coredns     CoreDNS\n```\nflags  too"),
		"[preflight addon addon/coredns]")
}

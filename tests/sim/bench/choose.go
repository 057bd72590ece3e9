package main

import (
	"fmt"
	"slices"
	"strings"

	"installer/tests/sim/bench/cases"
)

// The cases in which simulated commands take their set times.
const installPath, upgradePath, minors = "install-path", "upgrade-path", "minors"

// choose reads the value of -cases.
func choose(list string) (map[string]bool, error) {
	var commands []string
	for _, c := range cases.All() {
		commands = append(commands, c.Command)
	}
	all := slices.Concat(commands, []string{installPath, upgradePath, minors})
	groups := map[string][]string{"commands": commands, "all": all}
	for _, name := range all {
		groups[name] = []string{name}
	}
	wanted := map[string]bool{}
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if reason, left := cases.Elsewhere()[name]; left {
			return nil, fmt.Errorf("%s is %s", name, reason)
		} else if groups[name] == nil {
			return nil, fmt.Errorf("there is no case %q; choose from all, commands, %s", name, strings.Join(all, ", "))
		}
		for _, member := range groups[name] {
			wanted[member] = true
		}
	}
	return wanted, nil
}

// due returns the wanted cases of one kind, and those that must run before them.
func (b bench) due(offline bool) (due []cases.Case) {
	needed := map[string]bool{}
	for _, c := range slices.Backward(cases.All()) {
		if c.Offline == offline && (b.wanted[c.Command] || needed[c.Command]) {
			due, needed[c.After] = append(due, c), true
		}
	}
	slices.Reverse(due)
	return due
}

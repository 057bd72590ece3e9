package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"installer/internal/catalog"
)

var (
	kubeadmGate = regexp.MustCompile(`(?m)^\s+(\w+)=true\|false`)
	phaseLine   = regexp.MustCompile(`(?m)^(?:  (/)|)([a-z][a-z-]*) {2,}\S`)
)

// compareKubeadm reports where catalog.yaml, whose rows need a person's words, disagrees with a kubeadm's help.
// The help hides some gates and phases, so one that only the catalog has is no fault.
func compareKubeadm(r release) error {
	minor := r.version.Minor
	gates, err := r.list(kubeadmGate, "kubeadm", "init", "--help")
	faults := []error{err}
	for _, gate := range gates {
		if !catalog.KnowsGate(minor, gate) {
			faults = append(faults, fmt.Errorf("catalog.yaml lacks kubeadm's gate %s at %s", gate, minor))
		}
	}
	for _, gate := range catalog.Gates(minor) {
		if !slices.Contains(gates, gate.Name) {
			fmt.Printf("%s: the gate %s is hidden or gone\n", r.version, gate.Name)
		}
	}
	for _, command := range []catalog.Command{catalog.Init, catalog.Join, catalog.UpgradeApply, catalog.UpgradeNode} {
		help, err := r.ask("kubeadm", append(strings.Fields(string(command)), "--help")...)
		faults = append(faults, err)
		listed, ours := phasesIn(help), catalog.Of(minor).Phases[command]
		for _, phase := range without(listed, ours) {
			faults = append(faults, fmt.Errorf("catalog.yaml lacks the phase %s of kubeadm %s at %s", phase, command, minor))
		}
		for _, phase := range without(ours, listed) {
			fmt.Printf("%s: the phase %s of kubeadm %s is hidden or gone\n", r.version, phase, command)
		}
	}
	return errors.Join(faults...)
}

// phasesIn reads the table between a help's fences, in which a sub-phase is indented and starts with a slash.
func phasesIn(help string) []string {
	_, table, _ := strings.Cut(help, "```")
	table, _, _ = strings.Cut(table, "```")
	var phases []string
	parent := ""
	for _, match := range phaseLine.FindAllStringSubmatch(table, -1) {
		if match[1] == "" {
			parent = match[2]
			phases = append(phases, parent)
		} else {
			phases = append(phases, parent+"/"+match[2])
		}
	}
	return phases
}

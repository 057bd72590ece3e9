package main

import (
	"regexp"
	"strings"
)

var flagInHelp = regexp.MustCompile(`(?m)^ {2}(?:-\w, | {4})--([a-z0-9][a-z0-9.-]*)`)

func refreshFlags(releases []release) error {
	var table map[string]byMinor
	if err := readTable("flags.yaml", &table); err != nil {
		return err
	}
	text := "# Flags, by the first minor whose component refuses them. The oldest minor also stands for those before it.\n"
	for _, component := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"} {
		if err := followFlags(releases, component, table[component]); err != nil {
			return err
		}
		text += "\n" + table[component].text(component)
	}
	return writeTable("flags.yaml", text)
}

// followFlags tries each flag that has left the help, since a deprecated one is hidden before it goes.
func followFlags(releases []release, component string, removed byMinor) error {
	var known []string
	for _, r := range releases {
		listed, err := r.list(flagInHelp, component, "--help")
		if err != nil {
			return err
		}
		minor := r.version.Minor
		candidates := union(known, listed, removed[minor])
		var gone []string
		for _, name := range without(candidates, listed) {
			output, _, err := r.run(component, "--"+name+"=1", "--help")
			if err != nil {
				return err
			}
			if strings.Contains(output, "unknown flag: --"+name) {
				gone = append(gone, name)
			}
		}
		known = without(candidates, gone)
		removed.observe(minor, gone, known)
	}
	return nil
}

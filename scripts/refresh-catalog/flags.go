package main

import (
	"regexp"
	"slices"
	"strings"

	"installer/internal/catalog"
)

var (
	flagInHelp = regexp.MustCompile(`(?m)^ {2}(?:-\w, | {4})--([a-z0-9][a-z0-9.-]*)`)
	// These are the types of flag that keep every value, and not just the last.
	repeatableInHelp = regexp.MustCompile(
		`(?m)^ {6}--(\S+) (?:strings|stringArray|stringToString|\w+Slice|\w*[mM]apString\w+|namedCertKey|pattern=\S+)\s`)
	// etcd's help is prose, with no types.
	etcdFlagInHelp = regexp.MustCompile(`(?m)^\s+--([a-z0-9][a-z0-9.-]*)`)
)

type flagTable struct {
	Added, Removed byMinor
	Repeatable     []string
}

func refreshFlags(releases, etcds []release) error {
	var tables map[string]flagTable
	if err := readTable("flags.yaml", &tables); err != nil {
		return err
	}
	text := "# Flags, by the first minor whose component takes them, and the first that refuses them. " +
		"For etcd, 5 is 3.5.\n# The oldest minor also stands for those before it. A repeatable flag keeps every value.\n"
	for _, component := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet"} {
		table, examined := tables[component], releases
		if component == "etcd" {
			examined = etcds
		}
		if err := table.follow(examined, component); err != nil {
			return err
		}
		rows := table.Removed.text("removed")
		if component != "kubelet" { // the inventory has no flags for it, so only those of a running one are judged
			rows = table.Added.text("added") + rows + wrapped("repeatable", table.Repeatable)
		}
		text += "\n" + component + ":\n  " + strings.ReplaceAll(strings.TrimSpace(rows), "\n", "\n  ") + "\n"
	}
	return writeTable("flags.yaml", text)
}

// follow tries each name that any release lists on those that do not, since a help leaves out what is deprecated.
func (t *flagTable) follow(releases []release, component string) error {
	if t.Added == nil {
		t.Added = byMinor{}
	}
	pattern := flagInHelp
	if component == "etcd" {
		pattern = etcdFlagInHelp
	}
	var names []string
	listed := map[catalog.Minor][]string{}
	for _, r := range releases {
		found, err := r.list(pattern, component, "--help")
		if err != nil {
			return err
		}
		help, err := r.ask(component, "--help")
		if err != nil {
			return err
		}
		t.Repeatable = union(t.Repeatable, matches(repeatableInHelp, help))
		names = union(names, found, t.Added.upTo(r.version.Minor), t.Removed[r.version.Minor])
		if component != "etcd" { // whose help can name a flag that is gone
			listed[r.version.Minor] = found
		}
	}
	for _, r := range releases {
		minor := r.version.Minor
		refused, err := refusedFlags(r, component, without(names, listed[minor]))
		if err != nil {
			return err
		}
		taken, earlier := without(names, refused), t.Added.upTo(minor-1)
		notYet := without(refused, union(earlier, t.Removed[minor]))
		t.Added.observe(minor, taken, without(refused, earlier))
		t.Removed.observe(minor, without(refused, notYet), taken)
	}
	return nil
}

// refusedFlags tries one name at a time, since a program stops at the first that it does not know.
func refusedFlags(r release, component string, names []string) (refused []string, err error) {
	for _, name := range names {
		output, _, err := r.run(component, "--"+name+"=1", "--help")
		if err != nil {
			return nil, err
		}
		objects := func(words string) bool { return strings.Contains(output, words+name) }
		if slices.ContainsFunc([]string{"unknown flag: --", "flag provided but not defined: -"}, objects) {
			refused = append(refused, name)
		}
	}
	return refused, nil
}

package catalog

import (
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"
)

//go:embed flags.yaml
var flagsSource []byte

// flagTables has each component's flags by minor. For etcd, that is the second number of its series.
var flagTables = embedded[map[string]struct {
	Added, Removed namesByMinor
	Repeatable     []string
}](flagsSource)

const etcdComponent = "etcd"

// FlagName returns a flag's name as its component reads it. Those of Kubernetes take an underscore for a dash.
func FlagName(component, name string) string {
	if component == etcdComponent {
		return name
	}
	return strings.ReplaceAll(name, "_", "-")
}

// FlagNames returns, in order, the flags that a static Pod takes or once took at any known version.
func FlagNames(component string) []string {
	table := flagTables()[component]
	rows := slices.AppendSeq(slices.Collect(maps.Values(table.Added)), maps.Values(table.Removed))
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(rows...))))
}

// FlagTakesOneValue reports whether a static Pod is known to keep only the last value of a flag that is repeated.
func FlagTakesOneValue(component, name string) bool {
	name, table := FlagName(component, name), flagTables()[component]
	return (table.Added.has(name) || table.Removed.has(name)) && !slices.Contains(table.Repeatable, name)
}

// FlagComes names the later minor that first has a flag, or returns "". etcd goes by the series of its image's tag.
func FlagComes(minor Minor, component, etcdTag, name string) string {
	if component == etcdComponent {
		minor = seriesOf(etcdTag).minor()
	}
	for first, names := range flagTables()[component].Added {
		if minor == 0 || first <= minor || !slices.Contains(names, FlagName(component, name)) {
			continue
		} else if component == etcdComponent {
			return seriesName(first)
		}
		return first.String()
	}
	return ""
}

// EtcdFlagRemoved reports whether an etcd refuses a flag that an earlier one took, and since which series.
func EtcdFlagRemoved(tag, name string) (series string, removed bool) {
	goneIn, removed := flagTables()[etcdComponent].Removed.since(seriesOf(tag).minor(), name)
	if !removed {
		return "", false
	}
	return seriesName(goneIn), true
}

// minor is zero for a series that is not known.
func (s etcdSeries) minor() Minor {
	number, _ := strconv.Atoi(strings.TrimPrefix(s.Series, "3."))
	return Minor(number)
}

func seriesName(minor Minor) string { return "3." + strconv.Itoa(int(minor)) }

// KeepsFlagOrder reports whether kubeadm passes a repeated flag's values as they are given. An earlier one sorts them.
func KeepsFlagOrder(version Version) bool {
	first := data().KubeadmKeepsFlagOrder
	return version.Compare(Version{Minor: first.Minor, Patch: first.Patch}) >= 0
}

// KubeadmCAFolders returns the host's folders of CA certificates that kubeadm mounts, where they exist.
func KubeadmCAFolders(minor Minor) []string { return data().KubeadmCAFolders.at(minor) }

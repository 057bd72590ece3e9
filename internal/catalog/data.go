package catalog

import (
	_ "embed"
	"sync"

	"sigs.k8s.io/yaml"
)

//go:embed catalog.yaml
var source []byte

// span is a range of minors, open at an end that is zero.
type span struct{ From, Gone Minor }

// holds reports whether the minor is in the range; an absent range holds none.
func (s *span) holds(m Minor) bool { return s != nil && m >= s.From && (s.Gone == 0 || m < s.Gone) }

// spannedNames is a list whose parts come and go with the minor.
type spannedNames []struct {
	span
	Names []string
}

func (s spannedNames) at(m Minor) (names []string) {
	for _, part := range s {
		if part.holds(m) {
			names = append(names, part.Names...)
		}
	}
	return names
}

type tables struct {
	Releases []struct {
		Minor        Minor
		Patch        int
		Ends, Crictl string
	}
	DefaultMinor                                        Minor
	KubeadmV1beta4, RefusesCgroupV1, KubeletAlwaysLocal *span
	UpgradeVerifiesSystem, UpgradeNeedsInstanceConfig   *span
	KubeadmKeepsFlagOrder                               struct {
		Minor Minor
		Patch int
	}
	LeastKernel struct {
		span
		Version string
	}
	Gates []struct {
		Name, Description            string
		Known, Enabled, Locked, Ours *span
		Becomes                      struct{ Field, WhenOn, WhenOff string }
	}
	Phases           map[Command]spannedNames
	KubeadmCAFolders spannedNames
	RemovedValues    []struct {
		Gone             Minor
		Component, Value string
		Names            []string
	}
	CloudProvider    map[string]*span
	FirstWith        map[string]Minor
	FirstWithout     map[string]Minor
	EtcdSeries       []etcdSeries
	KubeadmEtcdFlags []string
	Downloads        struct{ CNI Download }
}

var data = embedded[*tables](source)

// embedded returns what parses a table on its first use.
func embedded[T any](text []byte) func() T {
	return sync.OnceValue(func() (table T) {
		if err := yaml.UnmarshalStrict(text, &table); err != nil {
			panic("the embedded catalog is malformed: " + err.Error())
		}
		return table
	})
}

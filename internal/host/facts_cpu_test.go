package host_test

import (
	"strings"
	"testing"

	"installer/internal/host/hosttest"
)

func TestFactsOfAnOldProcessor(t *testing.T) {
	for info, want := range map[string]string{
		"flags\t\t: fpu pni ssse3 cx16 sse4_1 sse4_2 popcnt lahf_lm\n": "",
		"flags\t\t: fpu pni cx16 lahf_lm\nvmx flags\t: popcnt\n":       "popcnt sse4_1 sse4_2 ssse3",
		"Features\t: fp asimd\n":                                       "",
	} {
		m := hosttest.New(t)
		m.Write("/proc/cpuinfo", info)
		hosttest.WantEqual(t, strings.Join(gather(t, m).CPULacks, " "), want)
	}
}

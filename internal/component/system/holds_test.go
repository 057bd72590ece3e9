package system

import (
	"testing"

	"installer/internal/host/hosttest"
)

func TestExcludesNeverHideTheUsers(t *testing.T) {
	for own, key := range map[string]string{
		"[commands]\nexcludepkgs = a\n[base]\n# excludepkgs = b\n": "excludepkgs",
		"[base]\nexcludepkgs=a\n":                                  "exclude",
		"[base]\nexcludepkgs=a\nexclude = b\n":                     "",
	} {
		want := own
		if key != "" {
			want = "# BEGIN installer\n[base]\n" + key + " = haproxy runc\n# END installer\n" + own
		}
		got, held := withExcludes(own, []string{"haproxy", "runc"})
		hosttest.WantEqual(t, got, want)
		hosttest.WantEqual(t, held, key != "")
		got, _ = withExcludes(got, nil)
		hosttest.WantEqual(t, got, own)
	}
}

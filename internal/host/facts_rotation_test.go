package host_test

import (
	"testing"

	"installer/internal/host"
)

func TestHostsAStepApartShareACA(t *testing.T) {
	with := func(cas ...string) host.Facts { return host.Facts{Trusted: cas, State: host.State{CA: cas[0]}} }
	before, trusts, switched, dropped := with("old"), with("old", "new"), with("new", "old"), with("new")
	for name, test := range map[string]struct {
		a, b host.Facts
		want bool
	}{
		"before and trust": {before, trusts, true},
		"trust and switch": {trusts, switched, true},
		"switch and drop":  {switched, dropped, true},
		"before and drop":  {before, dropped, false},
		"a stranger":       {trusts, with("other"), false},
		"a common second":  {trusts, with("other", "new"), false},
		"a bare host":      {trusts, host.Facts{}, false},
	} {
		if test.a.SharesCA(test.b) != test.want || test.b.SharesCA(test.a) != test.want {
			t.Errorf("%s: want %t", name, test.want)
		}
	}
}

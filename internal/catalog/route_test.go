package catalog

import (
	"fmt"
	"strings"
	"testing"

	"installer/internal/diag"
)

func versionsIn(t *testing.T, tags string) []Version {
	t.Helper()
	var list []Version
	for tag := range strings.FieldsSeq(tags) {
		version, _, err := ParseVersion(tag)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, version)
	}
	return list
}

func TestRoute(t *testing.T) {
	for _, test := range []struct{ name, oldest, newest, unfinished, target, want string }{
		{"already there", "1.34.3", "1.34.3", "", "1.34.3", "[]"},
		{"a patch", "1.34.3", "1.34.3", "", "1.34.5", "[v1.34.5]"},
		{"three minors", "1.34.3", "1.34.3", "", "1.37.2", "[v1.35.99 v1.36.99 v1.37.2]"},
		{"out of a pre-release", "1.35.0-rc.1", "1.35.0-rc.1", "", "1.35.0", "[v1.35.0]"},
		{"kubelets catch up", "1.34.3", "1.35.2", "", "1.35.2", "[v1.35.2]"},
		{"kubelets catch up first", "1.34.3", "1.35.2", "", "1.36.2", "[v1.35.2 v1.36.2]"},
		{"kubelets a patch behind need no hop", "1.35.1", "1.35.2", "", "1.36.2", "[v1.36.2]"},
		{"resumed before any change", "1.34.3", "1.34.3", "1.35.2 1.36.2", "1.36.2", "[v1.35.2 v1.36.2]"},
		{"resumed half-way", "1.34.3", "1.35.2", "1.35.2 1.36.2", "1.36.2", "[v1.35.2 v1.36.2]"},
		{"resumed with only add-ons left", "1.36.2", "1.36.2", "1.36.2", "1.36.2", "[v1.36.2]"},
		{"resumed to stop early", "1.34.3", "1.35.2", "1.35.2 1.36.2", "1.35.2", "[v1.35.2]"},
		{"resumed to go further", "1.34.3", "1.35.2", "1.35.2", "1.37.2", "[v1.35.2 v1.36.99 v1.37.2]"},
		{"an older minor", "1.35.2", "1.35.2", "", "1.34.9", "refused"},
		{"an older patch", "1.35.2", "1.35.2", "", "1.35.1", "refused"},
		{"back to the kubelets' version", "1.34.3", "1.35.2", "1.35.2", "1.34.3", "refused"},
	} {
		given := versionsIn(t, test.oldest+" "+test.newest+" "+test.target)
		hops, err := Route(Running{given[0], given[1]}, versionsIn(t, test.unfinished), given[2],
			func(minor Minor) Version { return Version{Minor: minor, Patch: 99} })
		got := fmt.Sprint(hops)
		if diag.IsRefusal(err) && strings.Contains(err.Error(), "cannot be downgraded") {
			got = "refused"
		}
		if got != test.want {
			t.Errorf("%s: got %s (%v), want %s", test.name, got, err, test.want)
		}
	}
}

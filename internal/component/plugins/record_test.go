package plugins

import "testing"

// Another digest for the same file would run every cluster's commands again.
func TestInputsAreThoseThatTheFirstReleaseRecorded(t *testing.T) {
	const want = "fa6c76b8b4dafb2b08918dff334c25be8ed783ee631ab13e78316a8face2072f"
	for _, limit := range []string{"", ", timeout: 1h"} {
		steps := "{shell: {command: [a, b], sudo: true, in_vars: [{name: A, value: x}], out_vars: [{name: B}]" + limit + "}}, " +
			"{shell: {command: c, groups: [worker]}}, {config: {source: /dev/null, apply_command: d" + limit + "}}"
		if got, err := New(load(t, own(steps)), Cluster{}).plugins[0].inputs(); got != want || err != nil {
			t.Errorf("with %q: got %s, %v", limit, got, err)
		}
	}
}

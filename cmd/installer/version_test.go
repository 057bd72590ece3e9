package main

import (
	"runtime/debug"
	"testing"
)

func TestVersionOrCommit(t *testing.T) {
	const commit = "0123456789abcdef0123456789abcdef01234567"
	for _, c := range []struct{ linked, commit, modified, want string }{
		{"dev", commit, "false", "0123456"},
		{"dev", commit, "true", "0123456-dirty"},
		{"dev", "", "", "dev"},
		{"v1.2.3", commit, "true", "v1.2.3"},
	} {
		settings := []debug.BuildSetting{{Key: "vcs.revision", Value: c.commit}, {Key: "vcs.modified", Value: c.modified}}
		if got := versionOrCommit(c.linked, settings); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

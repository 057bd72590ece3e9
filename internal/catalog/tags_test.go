package catalog

import "testing"

func TestEveryMinorHasTags(t *testing.T) {
	for _, minor := range Minors() {
		if release := Of(minor); release.Etcd == "" || release.CoreDNS == "" || release.Pause == "" {
			t.Errorf("tags.yaml lacks %s", minor)
		}
	}
}

func TestTagsMoveWithinAMinor(t *testing.T) {
	for patch, want := range map[int]string{0: "3.5.15-0", 4: "3.5.15-0", 13: "3.5.15-0", 14: "3.5.24-0", 99: "3.5.24-0"} {
		if got, examined := TagsOf(Version{Minor: 31, Patch: patch}); got.Etcd != want || examined != (patch == 4 || patch == 14) {
			t.Errorf("1.31.%d: got %v, %t; want etcd %s", patch, got, examined, want)
		}
	}
}

package etcd

import (
	"testing"
	"time"
)

func TestRestoreToolFollowsTheImage(t *testing.T) {
	for tag, want := range map[string]string{"3.5.10-0": "etcdctl", "v3.5.24": "etcdctl", "3.6.5-0": "etcdutl", "3.7.0-0": "etcdutl"} {
		if got := (Seed{Tag: tag}).tool(); got != want {
			t.Errorf("%s restores with %s, want %s", tag, got, want)
		}
	}
}

func TestLaterRestoreOfOneSnapshotGetsLaterRevisions(t *testing.T) {
	skewed, first, second := Seed{Age: -time.Hour}.bump(), Seed{Age: time.Minute}.bump(), Seed{Age: time.Hour}.bump()
	if skewed != 1e9 || first <= skewed || second <= first {
		t.Errorf("the bumps are %d, %d and %d", skewed, first, second)
	}
}

package catalog

import "testing"

func TestContainerdIn(t *testing.T) {
	for text, want := range map[string]Containerd{"1:1.7.24~ds1-6": "1.7.24", "containerd github.com/containerd/containerd/v2 v2.1.4 75cb": "2.1.4", "": ""} {
		if got := ContainerdIn(text); got != want {
			t.Errorf("ContainerdIn(%q) = %q, want %q", text, got, want)
		}
	}
}

package diag

import (
	"errors"
	"testing"
)

func TestClosest(t *testing.T) {
	known := []string{"worker", "control-plane", "balancer", "internal_address", "id", "ip"}
	for word, want := range map[string]string{
		"wroker": "worker", "workers": "worker", "ControlPlane": "control-plane", "internalAddress": "internal_address", "etcd": "", "x": "", "": "",
	} {
		if got := Closest(word, known); got != want {
			t.Errorf("Closest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestListIsARefusalOnlyWithAnError(t *testing.T) {
	list := List{{File: "f", Line: 9, Column: 1, Message: "odd", Warning: true}}
	if list.Err() != nil {
		t.Fatal("a warning refused the file")
	}
	twice := Diagnostic{File: "f", Line: 2, Column: 3, Path: "a.b", Message: "wrong"}
	err := append(list, twice, twice).Err()
	if want := "f:2:3: a.b: wrong\nf:9:1: warning: odd"; !IsRefusal(err) || !errors.As(err, &list) || err.Error() != want {
		t.Errorf("got %v, want a refusal saying %s", err, want)
	}
}

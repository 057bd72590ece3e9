package remote

import (
	"testing"
	"unsafe"
)

func TestScriptsWithFunctionsShareTheirText(t *testing.T) {
	first, second := WithFunctions("f() { :; }\n", "f"), WithFunctions("f() { :; }\n", "f")
	if first != "f() { :; }\nf" || unsafe.StringData(first) != unsafe.StringData(second) {
		t.Errorf("got %q, and then another copy: %q", first, second)
	}
}

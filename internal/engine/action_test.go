package engine

import (
	"context"
	"errors"
	"slices"
	"testing"

	"installer/internal/diag"
)

func TestSequenceChecksWhatItCan(t *testing.T) {
	failure := errors.New("no such program")
	first, last, quiet := finding(nil, Change{Name: "first"}), finding(nil, Change{Name: "last"}), finding(nil, Change{Name: "record", Quiet: true})
	refusal := diag.Refuse("never")
	for _, test := range []struct {
		name     string
		sequence Sequence
		want     []string
		err      error
	}{
		{"all are checked", Sequence{first, quiet, last}, []string{"first", "record", "last"}, nil},
		{"an error after a change waits", Sequence{first, finding(failure), last}, []string{"first", "last"}, nil},
		{"a refusal never does", Sequence{first, finding(refusal)}, nil, refusal},
		{"one after no change does not", Sequence{finding(nil), finding(failure), last}, nil, failure},
		{"nor one after bookkeeping", Sequence{quiet, finding(failure)}, nil, failure},
	} {
		changes, err := test.sequence.Check(t.Context())
		var names []string
		for _, change := range changes {
			names = append(names, change.Name)
		}
		if !slices.Equal(names, test.want) || !errors.Is(err, test.err) {
			t.Errorf("%s: got %q, %v; want %q, %v", test.name, names, err, test.want, test.err)
		}
	}
}

func TestADeferredErrorCountsOnlyIfItLasts(t *testing.T) {
	failure := errors.New("no such program")
	for _, lasting := range []error{nil, failure} {
		current, applied := failure, false
		install := Funcs{
			OnCheck: finding(nil, Change{Name: "program"}).Check,
			OnApply: func(context.Context, []Change) error { current = lasting; return nil },
		}
		use := Funcs{
			OnCheck: func(context.Context) ([]Change, error) { return []Change{{Name: "its output"}}, current },
			OnApply: func(context.Context, []Change) error { applied = true; return nil },
		}
		if err := Converge(t.Context(), Sequence{install, use}); !errors.Is(err, lasting) || applied != (lasting == nil) {
			t.Errorf("with %v left: got %v, and applied is %t", lasting, err, applied)
		}
	}
}

package secret

import (
	"regexp/syntax"
	"slices"
	"testing"
)

// needsClue reports whether all that a pattern matches has a clue in it.
func needsClue(pattern *syntax.Regexp) bool {
	switch pattern.Op {
	case syntax.OpLiteral:
		return hasClue(string(pattern.Rune))
	case syntax.OpConcat, syntax.OpCapture:
		return slices.ContainsFunc(pattern.Sub, needsClue)
	case syntax.OpAlternate:
		return !slices.ContainsFunc(pattern.Sub, func(choice *syntax.Regexp) bool { return !needsClue(choice) })
	default:
		return false
	}
}

func TestNoSuspectMatchesWithoutAClue(t *testing.T) {
	for _, suspect := range suspects {
		if pattern, err := syntax.Parse(suspect.String(), syntax.Perl); err != nil || !needsClue(pattern) {
			t.Errorf("%s may match a text that MaskSuspects passes over; add to clues (%v)", suspect, err)
		}
	}
	for _, text := range []string{"PA\u017f\u017fWORD=x", "api_\u212aey=x", "http://me:x@host"} {
		if MaskSuspects(text) == text {
			t.Errorf("%s is not masked", text)
		}
	}
	if hasClue("127.0.0.1 localhost\n10.0.0.1 w1.example.com w1\n") {
		t.Error("a plain /etc/hosts goes through every pattern")
	}
}

package pki

import (
	"slices"
	"strings"
	"testing"
)

func TestAClusterKeepsItsIDThroughRotations(t *testing.T) {
	first, second, third := CADigest(issue(t, 1)), CADigest(issue(t, 2)), CADigest(issue(t, 3))
	tokens := ParseRetired("").With(ServiceAccountKey, "kid")
	retired := ParseRetired(tokens.With(CAKey, first).With(CAKey, second).With(CAKey, first).Text())
	if want := (Retired{"service-account-key kid", "ca " + first, "ca " + second}); !slices.Equal(retired, want) {
		t.Errorf("got %q, want %q", retired, want)
	}
	if tokens.ClusterID(first) != first[:16] || retired.ClusterID(third) != first[:16] {
		t.Error("the ID is not that of the first CA")
	}
	if !retired.Has(CAKey, second) || retired.Has(CAKey, third) || retired.Has(EncryptionKey, "kid") {
		t.Error("a key is mistaken for another")
	}
}

func TestFilesWithSeveralCAs(t *testing.T) {
	old, next := issue(t, 1), issue(t, 2)
	for _, file := range []string{next + old, strings.Join(strings.Fields(next+old), ""), "# ours\n" + next + "\n" + old} {
		if !slices.Equal(CADigests(file), []string{CADigest(next), CADigest(old)}) {
			t.Errorf("wrong digests of %q", file)
		}
	}
	if digests := CADigests("damaged"); len(digests) > 0 {
		t.Errorf("no certificate has the digests %q", digests)
	}
}

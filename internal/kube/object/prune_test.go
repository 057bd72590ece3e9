package object

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// ownershipOf reads "A>B" as A controlling B. An object's name is its kind.
func ownershipOf(edges string) *ownership {
	o := &ownership{members: map[types.UID]*member{}}
	named := func(kind string) *member {
		uid := types.UID(kind)
		if o.members[uid] == nil {
			o.members[uid] = &member{Owned: Owned{Ref: Ref{Kind: kind}, UID: uid}, meta: metav1.ObjectMeta{UID: uid}}
		}
		return o.members[uid]
	}
	for edge := range strings.FieldsSeq(edges) {
		from, to, _ := strings.Cut(edge, ">")
		owner, dependent := named(from), named(to)
		owner.dependents = append(owner.dependents, dependent)
		reference := metav1.OwnerReference{UID: owner.meta.UID, Controller: ptr.To(true)}
		dependent.meta.OwnerReferences = append(dependent.meta.OwnerReferences, reference)
	}
	return o
}

func TestNoCascadeReachesWhatStays(t *testing.T) {
	for edges, want := range map[string]string{
		"Root>Set Set>Pod":                           "Root",
		"Root>Set Set>Pod Set>PersistentVolumeClaim": "Root(orphan) Set(orphan) Pod",
		"Root>Namespace Root>A A>B":                  "Root(orphan) A",
		"Root>A A>B B>A B>PersistentVolume":          "Root(orphan)",
		"Root>Shared Other>Shared":                   "Root(orphan)",
		"Root>A Root>B A>Shared B>Shared":            "Root",
		"Root>A A>Spared":                            "Root(orphan) A(orphan)",
	} {
		d := ownershipOf(edges).plan([]Owned{{Ref: Ref{Kind: "Root"}, UID: "Root"}},
			func(o Owned) bool { return o.Kind == "Spared" })
		var got []string
		for _, m := range d.explicit() {
			got = append(got, m.Kind+map[bool]string{true: "(orphan)"}[d.orphans(m)])
		}
		if fmt.Sprint(got) != "["+want+"]" {
			t.Errorf("%s: got %s, want %s", edges, got, want)
		}
	}
}

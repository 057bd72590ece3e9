package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
)

const (
	ownedAnnotation = "installer/owned"
	ownedVersion    = 1
	registerWithin  = 2 * time.Minute
)

// owned lists the keys of labels and annotations, and the taint IDs, that we set on an object, and so may remove.
type owned struct {
	Version     int      `json:"version"`
	Labels      []string `json:"labels,omitempty"`
	Taints      []string `json:"taints,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

type nodeMetadata struct {
	client              func(ctx context.Context) (*Client, error)
	name                string
	labels, annotations map[string]string
	taints              []string
}

// NodeMetadata gives a node its labels, annotations and taints. Taints are in kubectl's syntax, where a trailing dash
// removes, unless the same taint is also asked for. What the action set earlier and is no longer given is removed.
// A label that was already right is somebody else's, and stays; a taint is not, since nodes register with ours.
// The caller drains the node for a change that says so.
func NodeMetadata(
	client func(context.Context) (*Client, error), name string, labels, annotations map[string]string, taints []string,
) engine.Action {
	return nodeMetadata{client, name, labels, annotations, taints}
}

// PlanMetadata gives a copy of a Node what NodeMetadata would.
func PlanMetadata(node *corev1.Node, labels map[string]string, taints []string) {
	_, _ = nodeMetadata{labels: labels, taints: taints}.edit(node) // NodeMetadata reports what is wrong
}

func (m nodeMetadata) Check(ctx context.Context) ([]engine.Change, error) {
	c, err := m.client(ctx)
	if err != nil {
		return nil, err
	}
	node, err := c.Node(ctx, m.name)
	if apierrors.IsNotFound(err) {
		changes, err := m.edit(&corev1.Node{})
		for i := range changes {
			changes[i].Drains = false // it will register with its taints
		}
		return changes, err
	} else if err != nil {
		return nil, fmt.Errorf("reading node %s: %w", m.name, err)
	}
	return m.edit(node)
}

func (m nodeMetadata) Apply(ctx context.Context, _ []engine.Change) error {
	c, err := m.client(ctx)
	if err != nil {
		return err
	}
	exists := func(*corev1.Node) bool { return true }
	if _, err := c.AwaitNode(ctx, m.name, "node "+m.name+" to register", registerWithin, exists); err != nil {
		return err
	}
	return c.editNode(ctx, m.name, func(node *corev1.Node) (bool, error) {
		changes, err := m.edit(node)
		return len(changes) > 0, err
	})
}

// edit brings a copy of the node to the wanted state, and returns what that took.
func (m nodeMetadata) edit(node *corev1.Node) ([]engine.Change, error) {
	add, remove, err := parseTaints(m.taints)
	if err != nil {
		return nil, err
	}
	before, err := readOwned(node.ObjectMeta, "node "+m.name)
	if err != nil {
		return nil, err
	}

	labelChanges, ownedLabels := editKeys("label", &node.Labels, m.labels, before.Labels)
	annotationChanges, ownedAnnotations := editKeys("annotation", &node.Annotations, m.annotations, before.Annotations)
	taintChanges, ownedTaints := editTaints(node, add, remove, before.Taints)
	changes := slices.Concat(labelChanges, annotationChanges, taintChanges)
	if slices.Equal(before.Labels, ownedLabels) && slices.Equal(before.Taints, ownedTaints) &&
		slices.Equal(before.Annotations, ownedAnnotations) {
		return changes, nil
	}
	return append(changes, owned{ownedVersion, ownedLabels, ownedTaints, ownedAnnotations}.note(&node.ObjectMeta)), nil
}

func readOwned(object metav1.ObjectMeta, title string) (o owned, err error) {
	text, found := object.Annotations[ownedAnnotation]
	if !found {
		return o, nil
	}
	if err := json.Unmarshal([]byte(text), &o); err != nil {
		return o, fmt.Errorf("annotation %s of %s is damaged; delete it and run again: %w", ownedAnnotation, title, err)
	}
	if o.Version > ownedVersion {
		return o, fmt.Errorf("annotation %s of %s was written by a newer installer; use that one", ownedAnnotation, title)
	}
	return o, nil
}

func (o owned) note(object *metav1.ObjectMeta) engine.Change {
	text, _ := json.Marshal(o) // texts and a number cannot fail
	metav1.SetMetaDataAnnotation(object, ownedAnnotation, string(text))
	return engine.Change{Kind: "annotation", Name: ownedAnnotation, Quiet: true}
}

func editKeys(
	kind string, live *map[string]string, want map[string]string, ours []string,
) (changes []engine.Change, kept []string) {
	if *live == nil && len(want) > 0 {
		*live = map[string]string{}
	}
	for _, key := range ours {
		value, present := (*live)[key]
		if _, wanted := want[key]; present && !wanted {
			delete(*live, key)
			changes = append(changes, engine.Change{Kind: kind, Name: key, Before: shown(value)})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(want)) {
		value, present := (*live)[key]
		if !present || value != want[key] {
			change := engine.Change{Kind: kind, Name: key, After: shown(want[key])}
			if present {
				change.Before = shown(value)
			}
			changes = append(changes, change)
			(*live)[key] = want[key]
		} else if !slices.Contains(ours, key) {
			continue
		}
		kept = append(kept, key)
	}
	return changes, kept
}

func editTaints(node *corev1.Node, add, remove []corev1.Taint, ours []string) (changes []engine.Change, ids []string) {
	find := func(taints []corev1.Taint, taint corev1.Taint) int {
		return slices.IndexFunc(taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) })
	}
	var kept []corev1.Taint
	for _, taint := range node.Spec.Taints {
		if find(add, taint) < 0 && (removes(remove, taint) || isAwaiting(taint) || slices.Contains(ours, taintID(taint))) {
			changes = append(changes, engine.Change{Kind: "taint", Name: taintID(taint), Before: shown(taint.Value)})
		} else {
			kept = append(kept, taint)
		}
	}
	for _, taint := range add {
		change := engine.Change{Kind: "taint", Name: taintID(taint), After: shown(taint.Value)}
		change.Drains = taint.Effect == corev1.TaintEffectNoExecute // Kubernetes would evict past every budget
		switch i := find(kept, taint); {
		case i < 0:
			kept, changes = append(kept, taint), append(changes, change)
		case kept[i].Value != taint.Value:
			change.Before, kept[i].Value = shown(kept[i].Value), taint.Value
			changes = append(changes, change)
		}
		ids = append(ids, taintID(taint))
	}
	node.Spec.Taints = kept
	slices.Sort(ids)
	return changes, slices.Compact(ids)
}

// shown tells an empty value from none.
func shown(value string) string {
	if value == "" {
		return `""`
	}
	return value
}

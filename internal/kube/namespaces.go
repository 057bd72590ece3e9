package kube

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/diag"
	"installer/internal/engine"
)

// NamespaceLabels are the labels that namespaces are to have, by namespace. As on a Node, an annotation lists those
// that we have set, and a label that was already right stays somebody else's.
type NamespaceLabels map[string]map[string]string

// Set gives the namespaces their labels, and creates those that are missing.
func (n NamespaceLabels) Set(client func(context.Context) (*Client, error)) engine.Action {
	return namespaceEdit{client: client, wanted: n}
}

// Prune removes the labels that Set has given to any namespace, and that are no longer wanted.
func (n NamespaceLabels) Prune(client func(context.Context) (*Client, error)) engine.Action {
	return namespaceEdit{client: client, wanted: n, prunes: true}
}

type namespaceEdit struct {
	client func(context.Context) (*Client, error)
	wanted NamespaceLabels
	prunes bool
}

func (e namespaceEdit) Check(ctx context.Context) (changes []engine.Change, err error) {
	err = e.each(ctx, func(_ *Client, _ *corev1.Namespace, due []engine.Change) error {
		changes = append(changes, due...)
		return nil
	})
	return changes, err
}

func (e namespaceEdit) Apply(ctx context.Context, _ []engine.Change) error {
	return e.each(ctx, func(c *Client, edited *corev1.Namespace, _ []engine.Change) error {
		namespaces := c.CoreV1().Namespaces()
		if edited.ResourceVersion == "" {
			if _, err := namespaces.Create(ctx, edited, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
				return err
			}
		}
		return Update(ctx, namespaces, edited.Name, func(live *corev1.Namespace) (bool, error) {
			changes, err := e.edit(live)
			return len(changes) > 0, err
		})
	})
}

// each visits the namespaces that need a change, as they will be afterwards.
func (e namespaceEdit) each(ctx context.Context, visit func(*Client, *corev1.Namespace, []engine.Change) error) error {
	c, err := e.client(ctx)
	if err != nil {
		return err
	}
	list, err := c.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing namespaces: %w", err)
	}
	missing := maps.Clone(e.wanted)
	for _, namespace := range list.Items {
		delete(missing, namespace.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(missing)) {
		list.Items = append(list.Items, corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	for i := range list.Items {
		namespace := &list.Items[i]
		changes, err := e.edit(namespace)
		if len(changes) > 0 && missing[namespace.Name] != nil {
			create := engine.Change{Op: engine.Add, Kind: "Namespace", Name: namespace.Name, Summary: "create"}
			changes = slices.Insert(changes, 0, create)
		}
		if len(changes) > 0 {
			err = visit(c, namespace, changes)
		}
		if err != nil {
			return fmt.Errorf("namespace %s: %w", namespace.Name, err)
		}
	}
	return nil
}

// edit brings a copy of a namespace to the wanted state, and returns what that took.
func (e namespaceEdit) edit(namespace *corev1.Namespace) ([]engine.Change, error) {
	before, err := readOwned(namespace.ObjectMeta, "namespace "+namespace.Name)
	if err != nil {
		return nil, err
	}
	wanted := e.wanted[namespace.Name]
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if value := namespace.Labels[key]; value != wanted[key] && appliedByPlugin(namespace, key) {
			return nil, diag.Refuse("a plugin keeps its label %s at %s, so rbac.pss cannot make it %s",
				key, value, wanted[key])
		}
	}
	var changes []engine.Change
	var still, stale []string
	for _, key := range before.Labels {
		if _, found := wanted[key]; found {
			still = append(still, key)
		} else {
			stale = append(stale, key)
		}
	}
	if e.prunes {
		stale = slices.DeleteFunc(stale, func(key string) bool { return appliedByPlugin(namespace, key) })
		changes, stale = editKeys("label", &namespace.Labels, nil, stale)
	} else {
		changes, still = editKeys("label", &namespace.Labels, wanted, still)
	}
	for i := range changes {
		changes[i].Name += " of namespace " + namespace.Name
	}
	after := owned{Version: ownedVersion, Labels: slices.Sorted(slices.Values(append(still, stale...)))}
	if slices.Equal(before.Labels, after.Labels) {
		return changes, nil
	}
	noted := after.note(&namespace.ObjectMeta)
	if len(after.Labels) == 0 {
		delete(namespace.Annotations, ownedAnnotation)
	}
	return append(changes, noted), nil
}

// appliedByPlugin goes by the manager of server-side apply, which only plugins use on a namespace.
func appliedByPlugin(namespace *corev1.Namespace, label string) bool {
	return slices.ContainsFunc(namespace.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply &&
			entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), fmt.Appendf(nil, `"f:%s"`, label))
	})
}

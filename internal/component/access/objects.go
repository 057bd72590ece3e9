// Package access keeps the inventory's service accounts, their roles and their tokens.
package access

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/overlay"
	"installer/internal/policy"
	"installer/internal/resource"
)

// API returns the cluster's client once there is a cluster.
type API func(context.Context) (*kube.Client, error)

const (
	// ownedLabel marks the objects that go when they leave the inventory. Its value is the format of appliedAnnotation.
	ownedLabel, format = "installer/access", "1"
	appliedAnnotation  = "installer/applied"

	bindingKind = "ClusterRoleBinding"
	// kubeMarineDiscovery opens issuer discovery to anybody in a cluster that KubeMarine made.
	kubeMarineDiscovery = "kubemarine-unauthenticated-service-account-issuer-discovery"
)

// Objects keeps the objects of the rbac section, and deletes those that it no longer has.
// What is to be done for each object passes through admit, which may hold it back.
func Objects(api API, inv *inventory.Cluster, admit func(engine.Action) engine.Action) engine.Action {
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		client, err := api(ctx)
		if err != nil {
			return nil, err
		}
		objects, err := dynamic.NewForConfig(client.Config())
		if err != nil {
			return nil, err
		}
		actions, err := store{objects}.converge(ctx, inv)
		for i, action := range actions {
			actions[i] = admit(action)
		}
		return actions, err
	})
}

type store struct{ dynamic.Interface }

type object = unstructured.Unstructured

func (s store) of(kind, namespace string) dynamic.ResourceInterface {
	version := corev1.SchemeGroupVersion
	if kind == bindingKind {
		version = rbacv1.SchemeGroupVersion
	}
	return s.Resource(version.WithResource(strings.ToLower(kind) + "s")).Namespace(namespace)
}

func path(o *object) string { return strings.TrimPrefix(o.GetNamespace()+"/"+o.GetName(), "/") }

func change(op engine.Op, o *object, summary string) engine.Change {
	return engine.Change{Op: op, Kind: o.GetKind(), Name: path(o), Summary: summary}
}

// converge returns what is to be done.
func (s store) converge(ctx context.Context, inv *inventory.Cluster) (engine.Sequence, error) {
	var actions engine.Sequence
	var kept []string
	identity := func(o *object) string { return o.GetKind() + " " + path(o) }
	for _, document := range policy.AccessObjects(inv) {
		wanted := &object{Object: document}
		if slices.Contains(kept, identity(wanted)) { // accounts may share a ServiceAccount
			continue
		}
		action, err := s.keep(ctx, wanted)
		if err != nil {
			return nil, err
		}
		actions, kept = append(actions, action), append(kept, identity(wanted))
	}
	for _, kind := range slices.Backward(policy.AccountKinds()) {
		owned, err := s.of(kind, "").List(ctx, metav1.ListOptions{LabelSelector: ownedLabel})
		if err != nil {
			return nil, err
		}
		for _, live := range owned.Items {
			actions = append(actions, resource.If(!slices.Contains(kept, identity(&live)) && live.GetDeletionTimestamp() == nil, s.remove(&live)))
		}
	}
	if policy.ChoosesIssuerDiscovery(inv) && inv.RBAC.AuthenticatedIssuerDiscovery {
		if open, err := s.of(bindingKind, "").Get(ctx, kubeMarineDiscovery, metav1.GetOptions{}); err == nil {
			actions = append(actions, s.remove(open))
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return actions, nil
}

func (s store) keep(ctx context.Context, wanted *object) (engine.Action, error) {
	objects := s.of(wanted.GetKind(), wanted.GetNamespace())
	live, err := objects.Get(ctx, wanted.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return s.create(wanted), nil
	} else if err != nil {
		return nil, err
	}
	same := func(path ...string) bool {
		return reflect.DeepEqual(overlay.Get[any](live.Object, path...), overlay.Get[any](wanted.Object, path...))
	}
	_, owned := live.GetLabels()[ownedLabel]
	bound := same("roleRef") && same("type") && same("metadata", "annotations", corev1.ServiceAccountNameKey) // these cannot change
	if !owned && (!bound || !same("subjects")) {
		return nil, diag.Refuse("%s %s exists for another purpose, and is left alone; "+
			"give the account another name, or delete it",
			live.GetKind(), path(live))
	} else if !bound {
		return engine.Sequence{s.remove(live), s.create(wanted)}, nil
	}
	previous, err := overlay.Parse(live.GetAnnotations()[appliedAnnotation])
	if err != nil {
		return nil, fmt.Errorf("the annotation %s of %s: %w", appliedAnnotation, path(live), err)
	}
	op, document := engine.Modify, overlay.Merge(live.Object, previous, wanted.Object)
	if len(previous) == 0 && extends(document, live.Object) {
		op = engine.Add // a new account that uses an object, and changes none of its fields
	}
	// A ServiceAccount that was there before may be in use by pods, so it is never ours to delete.
	merged := marked(document, wanted, owned || live.GetKind() != "ServiceAccount")
	differs := overlay.Text(merged.Object) != overlay.Text(live.Object)
	return resource.If(differs, resource.Once(change(op, wanted, "update"), func(ctx context.Context) error {
		_, err := objects.Update(ctx, merged, metav1.UpdateOptions{FieldValidation: metav1.FieldValidationStrict})
		return err
	})), nil
}

// extends reports whether a value has all the fields of an earlier one, unchanged.
func extends(value, earlier any) bool {
	fields, isMap := value.(overlay.Document)
	before, wasMap := earlier.(overlay.Document)
	if !isMap || !wasMap {
		return reflect.DeepEqual(value, earlier)
	}
	for name, field := range before {
		if !extends(fields[name], field) {
			return false
		}
	}
	return true
}

func marked(document overlay.Document, applied *object, owned bool) *object {
	overlay.Set(document, overlay.Text(applied.Object), "metadata", "annotations", appliedAnnotation)
	if owned {
		overlay.Set(document, format, "metadata", "labels", ownedLabel)
	}
	return &object{Object: document}
}

func (s store) create(wanted *object) engine.Action {
	summary := "create"
	if role := overlay.Get[string](wanted.Object, "roleRef", "name"); role != "" {
		summary += ", with the role " + role
	}
	return resource.Once(change(engine.Add, wanted, summary), func(ctx context.Context) error {
		if name := wanted.GetNamespace(); name != "" {
			namespace := &object{Object: overlay.Document{"apiVersion": "v1", "kind": "Namespace", "metadata": overlay.Document{"name": name}}}
			if _, err := s.of("Namespace", "").Create(ctx, namespace, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
				return err
			}
		}
		options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
		_, err := s.of(wanted.GetKind(), wanted.GetNamespace()).Create(ctx, marked(overlay.Copy(wanted.Object), wanted, true), options)
		return err
	})
}

func (s store) remove(live *object) engine.Action {
	return resource.Once(change(engine.Delete, live, "delete"), func(ctx context.Context) error {
		if err := s.of(live.GetKind(), live.GetNamespace()).Delete(ctx, live.GetName(), metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

// Package access keeps the inventory's service accounts, their roles and their tokens.
package access

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kube/object"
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
		objects, err := object.NewClient(client)
		if err != nil {
			return nil, err
		}
		objects.Validation = metav1.FieldValidationStrict
		actions, err := store{objects}.converge(ctx, inv)
		for i, action := range actions {
			actions[i] = admit(action)
		}
		return actions, err
	})
}

type store struct{ *object.Client }

func (s store) at(kind, namespace, name string) object.Handle {
	if kind == bindingKind {
		return s.Named(rbacv1.SchemeGroupVersion.String(), kind, namespace, name)
	}
	return s.Named("v1", kind, namespace, name)
}

func (s store) of(o object.Object) object.Handle {
	return s.at(o.Kind(), o.Meta().GetNamespace(), o.Name())
}

// converge returns what is to be done.
func (s store) converge(ctx context.Context, inv *inventory.Cluster) (engine.Sequence, error) {
	var actions engine.Sequence
	kept := map[object.Handle]bool{}
	for _, wanted := range policy.AccessObjects(inv) {
		if kept[s.of(wanted)] { // accounts may share a ServiceAccount
			continue
		}
		action, err := s.keep(ctx, wanted)
		if err != nil {
			return nil, err
		}
		actions, kept[s.of(wanted)] = append(actions, action), true
	}
	for _, kind := range slices.Backward(policy.AccountKinds()) {
		owned, err := s.at(kind, "", "").List(ctx, ownedLabel)
		if err != nil {
			return nil, err
		}
		for _, live := range owned {
			actions = append(actions, resource.If(!kept[s.of(live)], s.of(live).Edit(object.Delete)))
		}
	}
	if policy.ChoosesIssuerDiscovery(inv) && inv.RBAC.AuthenticatedIssuerDiscovery {
		actions = append(actions, s.at(bindingKind, "", kubeMarineDiscovery).Edit(object.Delete))
	}
	return actions, nil
}

func (s store) keep(ctx context.Context, wanted object.Object) (engine.Action, error) {
	h := s.of(wanted)
	live, err := h.Get(ctx)
	if live == nil {
		return s.create(wanted), err
	}
	same := func(path ...string) bool {
		return reflect.DeepEqual(overlay.Get[any](live, path...), overlay.Get[any](wanted, path...))
	}
	_, owned := live.Meta().GetLabels()[ownedLabel]
	// These fields are immutable.
	bound := same("roleRef") && same("type") && same("metadata", "annotations", corev1.ServiceAccountNameKey)
	if !owned && (!bound || !same("subjects")) {
		return nil, diag.Refuse("%s exists for another purpose, and is left alone; "+
			"give the account another name, or delete it", h)
	} else if !bound {
		return engine.Sequence{h.Edit(object.Delete), s.create(wanted)}, nil
	}
	previous, err := overlay.Parse(live.Annotation(appliedAnnotation))
	if err != nil {
		return nil, fmt.Errorf("the annotation %s of %s: %w", appliedAnnotation, h.Path(), err)
	}
	change, merged := h.Change(engine.Modify), overlay.Merge(live, previous, wanted)
	if len(previous) == 0 && object.Covers(merged, overlay.Document(live)) {
		change.Op = engine.Add // a new account that uses an object, and changes none of its fields
	}
	// A ServiceAccount that was there before may be in use by pods, so it is never ours to delete.
	mark(merged, wanted, owned || live.Kind() != "ServiceAccount")
	update := func(ctx context.Context) error { return h.Write(ctx, engine.Modify, merged) }
	return resource.If(overlay.Text(merged) != overlay.Text(live), resource.Due(change, update)), nil
}

func mark(o, applied object.Object, owned bool) {
	o.Annotate(appliedAnnotation, overlay.Text(applied))
	if owned {
		o.Set(format, "metadata", "labels", ownedLabel)
	}
}

func (s store) create(wanted object.Object) engine.Action {
	h, marked := s.of(wanted), overlay.Copy(wanted)
	mark(marked, wanted, true)
	change := h.Change(engine.Add)
	if role := wanted.Text("roleRef", "name"); role != "" {
		change.Summary += ", with the role " + role
	}
	return resource.Due(change, func(ctx context.Context) error {
		if h.Namespace != "" {
			namespace := object.New("v1", "Namespace", "", h.Namespace, nil)
			if err := s.of(namespace).Write(ctx, engine.Add, namespace); err != nil && !apierrors.IsAlreadyExists(err) {
				return err
			}
		}
		return h.Write(ctx, engine.Add, marked)
	})
}

package federation

import (
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"

	"installer/internal/engine"
)

// appliedKey holds a digest of what was last written, which shows a field that is no longer wanted.
const appliedKey = "installer/applied"

// An edit is given the live object, or nil, and returns it as it should be: nil for gone.
type edit func(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error)

// A builder returns a pointer to the wanted object. Its kind, name and marks are filled in.
type builder func(context.Context) (any, error)

func just(object any) builder { return func(context.Context) (any, error) { return object, nil } }

// edited is the action that keeps an object as an edit wants it. Its changes never show content, which may be secret.
func (r ref) edited(change edit) engine.Action {
	look := func(ctx context.Context) (verb string, wanted *unstructured.Unstructured, err error) {
		live, err := r.read(ctx)
		if err != nil {
			return "", nil, err
		}
		wanted, err = change(ctx, live.DeepCopy())
		switch {
		case err != nil:
			return "", nil, err
		case live == nil && wanted != nil:
			return "create", wanted, nil
		case live != nil && wanted == nil && live.GetDeletionTimestamp() == nil:
			return "delete", live, nil
		case wanted != nil && digest(live.Object) != digest(wanted.Object):
			return "update", wanted, nil
		}
		return "", nil, nil
	}
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			verb, _, err := look(ctx)
			if verb == "" {
				return nil, err
			}
			return r.changes(verb), nil
		},
		OnApply: func(ctx context.Context, _ []engine.Change) error {
			return retry.OnError(retry.DefaultRetry, raced, func() error {
				verb, object, err := look(ctx)
				if verb == "" {
					return err
				}
				return r.write(ctx, verb, object)
			})
		},
	}
}

func (r ref) changes(summary string) []engine.Change {
	op := engine.Modify
	switch summary {
	case "create":
		op = engine.Add
	case "delete":
		op = engine.Delete
	}
	return []engine.Change{{Op: op, Kind: r.kind, Name: r.path(), Summary: summary}}
}

func (r ref) write(ctx context.Context, verb string, object *unstructured.Unstructured) (err error) {
	switch verb {
	case "create":
		_, err = r.client().Create(ctx, object, metav1.CreateOptions{})
	case "update":
		_, err = r.client().Update(ctx, object, metav1.UpdateOptions{})
	case "delete":
		version := object.GetResourceVersion()
		err = r.client().Delete(ctx, r.name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &version}})
		if apierrors.IsNotFound(err) {
			return nil
		}
	}
	return r.failed(err)
}

// blank returns the object with nothing in it.
func (r ref) blank() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(r.apiVersion)
	object.SetKind(r.kind)
	object.SetNamespace(r.namespace)
	object.SetName(r.name)
	return object
}

// ensure keeps an object of ours as it is built. A plan names a missing one without building it,
// since what it is built from may be missing too.
func (o owner) ensure(r ref, build builder) engine.Action {
	action := r.edited(func(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		if live != nil && ownerOf(live) != o {
			return nil, r.failed(errors.New("it exists, and is not this federation's to change"))
		}
		return o.overlay(ctx, r, live, build)
	})
	return engine.Funcs{OnApply: action.Apply, OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		if live, err := r.read(ctx); err != nil {
			return nil, err
		} else if live == nil {
			return r.changes("create"), nil
		}
		return action.Check(ctx)
	}}
}

// create makes an object if there is none, and leaves alone one that exists.
func (o owner) create(r ref, build builder) engine.Action {
	return r.edited(func(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		if live != nil {
			return live, nil
		}
		return o.overlay(ctx, r, nil, build)
	})
}

// remove deletes an object if it is this owner's.
func (o owner) remove(r ref) engine.Action {
	return r.edited(func(_ context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		if live != nil && ownerOf(live) != o {
			return live, nil
		}
		return nil, nil
	})
}

// overlay puts the built object's content in place of the live one's, unless that has it already.
func (o owner) overlay(ctx context.Context, r ref, live *unstructured.Unstructured, build builder) (*unstructured.Unstructured, error) {
	built, err := build(ctx)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(built)
	if err != nil {
		return nil, err
	}
	wanted := &unstructured.Unstructured{Object: maps.Clone(content)}
	if live == nil {
		live = r.blank()
	}
	live.SetLabels(labels.Merge(live.GetLabels(), wanted.GetLabels()))
	live.SetAnnotations(labels.Merge(live.GetAnnotations(), wanted.GetAnnotations()))
	o.mark(live)
	for _, key := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(wanted.Object, key)
	}
	if sum := digest(wanted.Object); sum != live.GetAnnotations()[appliedKey] || !covers(live.Object, wanted.Object) {
		maps.Copy(live.Object, wanted.Object)
		live.SetAnnotations(labels.Merge(live.GetAnnotations(), labels.Set{appliedKey: sum}))
	}
	return live, nil
}

// covers reports whether live has all that is wanted. The server's defaults are more, and do not count.
func covers(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, value := range wanted {
			if !covers(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return slices.EqualFunc(items, wanted, covers)
	}
	return live == wanted
}

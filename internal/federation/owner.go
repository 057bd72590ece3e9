package federation

import (
	"context"
	"errors"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"installer/internal/engine"
	"installer/internal/kube/object"
)

// appliedKey holds a digest of what was last written, which shows a field that is no longer wanted.
const appliedKey = "installer/applied"

// owner is whose an object is. member is empty where none is involved.
type owner struct{ federation, member string }

func ownerOf(live metav1.Object) owner {
	return owner{live.GetAnnotations()[federationKey], live.GetAnnotations()[clusterKey]}
}

func (o owner) marks() labels.Set {
	marks := labels.Set{}
	if o.federation != "" {
		marks[federationKey] = o.federation
	}
	if o.member != "" {
		marks[clusterKey] = o.member
	}
	return marks
}

// mark names the owner in annotations, as kubefed did, and in labels, which can be selected. The zero owner unmarks.
func (o owner) mark(live metav1.Object) {
	marked := func(set map[string]string) map[string]string {
		delete(set, federationKey)
		delete(set, clusterKey)
		return labels.Merge(set, o.marks())
	}
	live.SetAnnotations(marked(live.GetAnnotations()))
	live.SetLabels(marked(live.GetLabels()))
}

// A builder returns a pointer to the wanted object. Its kind, name and marks are filled in.
type builder func(context.Context) (any, error)

func just(built any) builder { return func(context.Context) (any, error) { return built, nil } }

func blank(r ref) object.Object { return object.New(r.APIVersion(), r.Kind, r.Namespace, r.Name, nil) }

// ensure keeps an object of ours as it is built. A plan names a missing one without building it,
// since what it is built from may be missing too.
func (o owner) ensure(r ref, build builder) engine.Action {
	action := r.Edit(func(ctx context.Context, live object.Object) (object.Object, error) {
		if live != nil && ownerOf(live.Meta()) != o {
			return nil, r.Wrap(errors.New("it exists, and is not this federation's to change"))
		}
		return o.overlay(ctx, r, live, build)
	})
	return engine.Funcs{OnApply: action.Apply, OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		if live, err := r.Get(ctx); err != nil {
			return nil, err
		} else if live == nil {
			return []engine.Change{r.Change(engine.Add)}, nil
		}
		return action.Check(ctx)
	}}
}

// create makes an object if there is none, and leaves alone one that exists.
func (o owner) create(r ref, build builder) engine.Action {
	return r.Edit(func(ctx context.Context, live object.Object) (object.Object, error) {
		if live != nil {
			return live, nil
		}
		return o.overlay(ctx, r, nil, build)
	})
}

// remove deletes an object if it is this owner's.
func (o owner) remove(r ref) engine.Action {
	return r.Edit(func(_ context.Context, live object.Object) (object.Object, error) {
		if live != nil && ownerOf(live.Meta()) != o {
			return live, nil
		}
		return nil, nil
	})
}

// overlay puts the built object's content in place of the live one's, unless that has it already.
func (o owner) overlay(ctx context.Context, r ref, live object.Object, build builder) (object.Object, error) {
	built, err := build(ctx)
	if err != nil {
		return nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(built)
	if err != nil {
		return nil, err
	}
	if live == nil {
		live = blank(r)
	}
	has, wanted := live.Meta(), object.Object(content).Meta()
	has.SetLabels(labels.Merge(has.GetLabels(), wanted.GetLabels()))
	has.SetAnnotations(labels.Merge(has.GetAnnotations(), wanted.GetAnnotations()))
	o.mark(has)
	content = maps.Clone(content)
	for _, key := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(content, key)
	}
	if sum := digest(content); sum != has.GetAnnotations()[appliedKey] || !object.Covers(has.Object, content) {
		maps.Copy(live, content)
		live.Annotate(appliedKey, sum)
	}
	return live, nil
}

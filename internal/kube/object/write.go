package object

import (
	"bytes"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"k8s.io/client-go/util/retry"

	"installer/internal/engine"
	"installer/internal/kube"
)

// Apply applies an object on the server's side, and returns the result. It first takes over the fields that
// kubectl apply has set in live, which may be nil, so that those which the object lacks go.
func (h Handle) Apply(ctx context.Context, o, live Object, dryRun ...string) (Object, error) {
	if live != nil && h.Kind != "Namespace" && h.Kind != "Node" { // of those we set only a few labels or annotations
		kubectl := sets.New("kubectl-client-side-apply")
		takeover, err := csaupgrade.UpgradeManagedFieldsPatch(live.Meta(), kubectl, kube.FieldManager)
		if err == nil && takeover != nil {
			_, err = h.API().Patch(ctx, h.Name, types.JSONPatchType, takeover, metav1.PatchOptions{DryRun: dryRun})
		}
		if err != nil {
			return nil, h.Wrap(err)
		}
	}
	options := metav1.PatchOptions{FieldManager: kube.FieldManager, Force: new(true), DryRun: dryRun}
	result, err := h.API().Patch(ctx, h.Name, types.ApplyPatchType, Encode(o), options)
	if err != nil {
		return nil, h.Wrap(err)
	}
	return result.Object, nil
}

// Write creates or updates an object as a whole, or deletes it provided that it is still as it was read.
func (h Handle) Write(ctx context.Context, op engine.Op, o Object) error {
	err := engine.MayChange(ctx)
	switch {
	case err != nil:
	case op == engine.Add:
		_, err = h.API().Create(ctx, o.Meta(), metav1.CreateOptions{FieldValidation: h.Client.Validation})
	case op == engine.Modify:
		_, err = h.API().Update(ctx, o.Meta(), metav1.UpdateOptions{FieldValidation: h.Client.Validation})
	default:
		unchanged := metav1.NewRVDeletionPrecondition(o.Meta().GetResourceVersion())
		err = kube.IgnoreNotFound(h.API().Delete(ctx, h.Name, *unchanged))
	}
	return h.Wrap(err)
}

// Change describes an operation on the object. It shows no content, which may be secret.
func (r Ref) Change(op engine.Op) engine.Change {
	verbs := map[engine.Op]string{engine.Add: "create", engine.Modify: "update", engine.Delete: "delete"}
	return engine.Change{Op: op, Kind: r.Kind, Name: r.Path(), Summary: verbs[op]}
}

// An Editor is given a copy of the live object, or nil, and returns it as it should be: nil for gone.
type Editor func(ctx context.Context, live Object) (Object, error)

// Delete is the Editor that wants an object gone.
func Delete(context.Context, Object) (Object, error) { return nil, nil }

// Edit is the action that keeps an object as an editor wants it. It starts over if another writer came between.
func (h Handle) Edit(edit Editor) engine.Action {
	compare := func(ctx context.Context) (engine.Op, Object, error) {
		live, err := h.Get(ctx)
		if err != nil {
			return "", nil, err
		}
		wanted, err := edit(ctx, runtime.DeepCopyJSON(live))
		switch {
		case err != nil:
		case live == nil && wanted != nil:
			return engine.Add, wanted, nil
		case live != nil && wanted == nil && live.Meta().GetDeletionTimestamp() == nil:
			return engine.Delete, live, nil
		case wanted != nil && !bytes.Equal(Encode(live), Encode(wanted)):
			return engine.Modify, wanted, nil
		}
		return "", nil, err
	}
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			op, _, err := compare(ctx)
			if op == "" {
				return nil, err
			}
			return []engine.Change{h.Change(op)}, nil
		},
		OnApply: func(ctx context.Context, _ []engine.Change) error {
			return retry.OnError(retry.DefaultRetry, raced, func() error {
				op, o, err := compare(ctx)
				if op == "" {
					return err
				}
				return h.Write(ctx, op, o)
			})
		},
	}
}

package object

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	fakedynamic "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/rest"
	clienttesting "k8s.io/client-go/testing"

	"installer/internal/engine"
	"installer/internal/kube"
)

func TestAnOwnedObjectKeepsItsStoredForm(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadata", "metadata": {"uid": "new", "managedFields": [
			{"manager": "installer", "operation": "Apply", "fieldsV1": {"f:spec":{}}}, {"manager": "user", "operation": "Apply", "fieldsV1": {}}]}}`)
	}))
	defer server.Close()
	typed, err := kube.ForConfig(&rest.Config{Host: server.URL})
	must(t, err)
	c, err := NewClient(typed)
	must(t, err)
	now, err := c.Observe(t.Context(), []Owned{{Ref: c.Named("apps/v1", "Deployment", "a", "b").Ref, UID: "old", Helm: true}})
	must(t, err)
	const want = `[{"group":"apps","version":"v1","resource":"deployments","kind":"Deployment","namespace":"a","name":"b",` +
		`"fields":"18ba0cfa7341b7c2","uid":"new","found":true,"helm":true}]`
	if got := string(Encode(now)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestEditCreatesUpdatesAndDeletes(t *testing.T) {
	fake, conflicts := fakedynamic.NewSimpleDynamicClient(runtime.NewScheme()), 2
	h := (&Client{Dynamic: fake}).Named("v1", "ConfigMap", "a", "b")
	fake.PrependReactor("update", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		conflicts--
		return conflicts >= 0, nil, apierrors.NewConflict(schema.GroupResource{}, "b", errors.New("another writer"))
	})
	with := func(value string) Editor {
		return func(context.Context, Object) (Object, error) {
			return New("v1", "ConfigMap", "a", "b", map[string]any{"data": map[string]any{"key": value}}), nil
		}
	}
	for i, edit := range []Editor{with("1"), with("2"), Delete} {
		action, want := h.Edit(edit), []string{"create", "update", "delete"}[i]
		changes, err := action.Check(t.Context())
		if err != nil || len(changes) != 1 || changes[0].Summary != want {
			t.Fatalf("got %v, %v, want to %s", changes, err, want)
		}
		inWait := engine.Wait("it", func(ctx context.Context) error { return action.Apply(ctx, changes) })
		if err := engine.Converge(t.Context(), inWait); !errors.Is(err, engine.ErrReadOnly) {
			t.Errorf("%s in a wait: got %v", want, err)
		}
		must(t, action.Apply(t.Context(), changes))
		if left, err := action.Check(t.Context()); len(left) > 0 || err != nil {
			t.Errorf("after %s: got %v, %v", want, left, err)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

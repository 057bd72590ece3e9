package plugins

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kube/object"
)

// admitted applies objects once their webhook answers. A ready pod is not enough: each API server must also have got
// the webhook's certificate and a route to it. The objects cannot be made sooner, so this ignores `wait: false`.
func (r *run) admitted(ctx context.Context, webhook object.Ref, objects []object.Object) error {
	if r.Wait {
		if err := r.api.At(webhook).Await(ctx, r.Timeout); err != nil {
			return err
		}
	}
	return engine.Await(ctx, "the webhook of "+webhook.String(), r.Timeout, func(ctx context.Context) error {
		err := r.objects(ctx, objects, webhook.Namespace)
		if err == nil || ctx.Err() != nil || strings.Contains(err.Error(), "failed calling webhook") {
			return err
		}
		return engine.Final(err)
	})
}

// expectStep waits for workloads that something else makes.
type expectStep map[string]inventory.Expected

func (s expectStep) inputs(*plugin) (any, error)                { return nil, nil }
func (s expectStep) load(context.Context, *plugin) error        { return nil }
func (s expectStep) preview(context.Context, *comparison) error { return nil }

func (s expectStep) apply(ctx context.Context, r *run) error {
	if !r.Wait {
		return nil
	}
	kinds := map[string]string{
		"deployments": "Deployment", "daemonsets": "DaemonSet", "statefulsets": "StatefulSet", "replicasets": "ReplicaSet",
	}
	for _, resource := range slices.Sorted(maps.Keys(s)) {
		expected := s[resource]
		for _, item := range expected.List {
			namespace := cmp.Or(item.Namespace, expected.Namespace)
			var err error
			if resource == "pods" {
				timeout := limit(expected.Patience, r.set.inv.Globals.Expect.Pods.Plugins.Limit())
				err = r.api.AwaitPods(ctx, namespace, item.Name, timeout)
			} else {
				workload := r.api.Named("apps/v1", kinds[resource], cmp.Or(namespace, metav1.NamespaceSystem), item.Name)
				err = awaitCreated(ctx, workload, limit(expected.Patience, r.Timeout))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func limit(timeouts inventory.Patience, fallback time.Duration) time.Duration {
	if timeouts.Retries == 0 {
		return fallback
	}
	return time.Duration(cmp.Or(timeouts.Timeout, 5)*timeouts.Retries) * time.Second
}

// awaitCreated waits for an object to exist, and then to be ready.
func awaitCreated(ctx context.Context, h object.Handle, timeout time.Duration) error {
	err := engine.Await(ctx, h.String(), timeout, func(ctx context.Context) error {
		_, err := h.API().Get(ctx, h.Name, metav1.GetOptions{})
		return err
	})
	if err != nil {
		return err
	}
	return h.Await(ctx, timeout)
}

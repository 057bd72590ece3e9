package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

// await waits until an object is ready, if its kind has such a state.
func (a *api) await(ctx context.Context, place owned, timeout time.Duration) error {
	var ready func(object) error
	switch place.Group + "/" + place.Kind {
	case "apps/Deployment":
		return a.AwaitDeployment(ctx, place.Namespace, place.Name, timeout)
	case "apps/DaemonSet":
		return a.AwaitDaemonSet(ctx, place.Namespace, place.Name, timeout)
	case "apps/StatefulSet", "apps/ReplicaSet":
		ready = replicasReady
	case "batch/Job":
		ready = jobComplete
	case "apiextensions.k8s.io/" + kindCRD:
		ready = func(o object) error { return condition(o, "Established") }
	case "apiregistration.k8s.io/APIService":
		ready = func(o object) error { return condition(o, "Available") }
	default:
		return nil
	}
	return engine.Await(ctx, place.String(), timeout, func(ctx context.Context) error {
		live, err := a.get(ctx, place)
		if live == nil {
			return err
		}
		return ready(live)
	})
}

// admitted applies objects once their webhook answers. A ready pod is not enough: each API server must also have got
// the webhook's certificate and a route to it. The objects cannot be made any sooner, so that is tried even with no waits.
func (r *run) admitted(ctx context.Context, webhook owned, objects []object) error {
	if r.Wait {
		if err := r.api.await(ctx, webhook, r.Timeout); err != nil {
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

func replicasReady(o object) error {
	count := func(path ...string) int64 { return overlay.Get[int64](o, path...) }
	want, ready := count("spec", "replicas"), count("status", "readyReplicas")
	rolling := o.text("spec", "updateStrategy", "type") == "RollingUpdate"
	switch {
	case count("status", "observedGeneration") < count("metadata", "generation"):
		return errors.New("the controller-manager has not seen it yet")
	case ready < want:
		return fmt.Errorf("%d of %d pods are ready", ready, want)
	case rolling && count("status", "updatedReplicas") < want-count("spec", "updateStrategy", "rollingUpdate", "partition"):
		return errors.New("not every pod is up to date")
	}
	return nil
}

func jobComplete(o object) error {
	if condition(o, "Failed") == nil {
		return engine.Final(fmt.Errorf("the Job %s has failed; once it is deleted, the next run makes it again", o.name()))
	}
	return condition(o, "Complete")
}

func condition(o object, kind string) error {
	for _, c := range items(overlay.Get[fields](o, "status"), "conditions") {
		if c["type"] == kind && c["status"] == "True" {
			return nil
		} else if c["type"] == kind {
			return fmt.Errorf("it is not %s: %v", kind, c["message"])
		}
	}
	return fmt.Errorf("it is not %s yet", kind)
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
	kinds := map[string]string{"deployments": "Deployment", "daemonsets": "DaemonSet", "statefulsets": "StatefulSet", "replicasets": "ReplicaSet"}
	for _, resource := range slices.Sorted(maps.Keys(s)) {
		expected := s[resource]
		for _, item := range expected.List {
			namespace := cmp.Or(item.Namespace, expected.Namespace)
			var err error
			if resource == "pods" {
				err = r.api.awaitPods(ctx, namespace, item.Name, limit(expected.Patience, r.set.inv.Globals.Expect.Pods.Plugins.Limit()))
			} else {
				place := owned{Group: "apps", Version: "v1", Resource: resource, Kind: kinds[resource], Namespace: cmp.Or(namespace, metav1.NamespaceSystem), Name: item.Name}
				err = r.api.awaitMade(ctx, place, limit(expected.Patience, r.Timeout))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func limit(patience inventory.Patience, fallback time.Duration) time.Duration {
	if patience.Retries == 0 {
		return fallback
	}
	return time.Duration(cmp.Or(patience.Timeout, 5)*patience.Retries) * time.Second
}

func (a *api) awaitMade(ctx context.Context, place owned, timeout time.Duration) error {
	err := engine.Await(ctx, place.String(), timeout, func(ctx context.Context) error {
		_, err := a.at(place).Get(ctx, place.Name, metav1.GetOptions{})
		return err
	})
	if err != nil {
		return err
	}
	return a.await(ctx, place, timeout)
}

func (a *api) awaitPods(ctx context.Context, namespace, name string, timeout time.Duration) error {
	return engine.Await(ctx, "the pods of "+name, timeout, func(ctx context.Context) error {
		pods, err := a.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		reason := errors.New("there is none")
		for _, pod := range pods.Items {
			if !strings.Contains(pod.Name+"-", name+"-") || pod.Status.Phase == corev1.PodFailed || pod.DeletionTimestamp != nil {
				continue
			}
			ready := func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue }
			if pod.Status.Phase != corev1.PodSucceeded && !slices.ContainsFunc(pod.Status.Conditions, ready) {
				return fmt.Errorf("%s/%s is %s and not ready", pod.Namespace, pod.Name, pod.Status.Phase)
			}
			reason = nil
		}
		return reason
	})
}

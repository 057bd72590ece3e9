package object

import (
	"context"
	"errors"
	"fmt"
	"time"

	"installer/internal/engine"
	"installer/internal/overlay"
)

// discoveryLag is how long an API server may take to list a kind whose CRD is established.
const discoveryLag = 30 * time.Second

// AwaitKind is Locate for a kind that may only just have been defined.
func (c *Client) AwaitKind(ctx context.Context, o Object, namespace string) (ref Ref, err error) {
	err = engine.Await(ctx, "the cluster to know the kind "+o.Kind(), discoveryLag, func(context.Context) error {
		if ref, err = c.Locate(o, namespace); err != nil {
			c.ForgetKinds()
			ref, err = c.Locate(o, namespace)
		}
		return err
	})
	return ref, err
}

// Await waits until an object is ready or gone, if its kind has such a state.
func (h Handle) Await(ctx context.Context, timeout time.Duration) error {
	var ready func(Object) error
	switch h.Group + "/" + h.Kind {
	case "apps/Deployment":
		return h.Client.AwaitDeployment(ctx, h.Namespace, h.Name, timeout)
	case "apps/DaemonSet":
		return h.Client.AwaitDaemonSet(ctx, h.Namespace, h.Name, timeout)
	case "apps/StatefulSet", "apps/ReplicaSet":
		ready = replicasReady
	case "batch/Job":
		ready = jobComplete
	case "apiextensions.k8s.io/" + KindCRD:
		ready = func(o Object) error { return condition(o, "Established") }
	case "apiregistration.k8s.io/APIService":
		ready = func(o Object) error { return condition(o, "Available") }
	default:
		return nil
	}
	return engine.Await(ctx, h.String(), timeout, func(ctx context.Context) error {
		live, err := h.Get(ctx)
		if live == nil {
			return err
		}
		return ready(live)
	})
}

func replicasReady(o Object) error {
	count := func(path ...string) int64 { return overlay.Get[int64](o, path...) }
	want, ready := count("spec", "replicas"), count("status", "readyReplicas")
	partition := count("spec", "updateStrategy", "rollingUpdate", "partition")
	rolling := o.Text("spec", "updateStrategy", "type") == "RollingUpdate"
	switch {
	case count("status", "observedGeneration") < count("metadata", "generation"):
		return errors.New("the controller-manager has not seen it yet")
	case ready < want:
		return fmt.Errorf("%d of %d pods are ready", ready, want)
	case rolling && count("status", "updatedReplicas") < want-partition:
		return errors.New("not every pod is up to date")
	}
	return nil
}

func jobComplete(o Object) error {
	if condition(o, "Failed") == nil {
		return engine.Final(fmt.Errorf("the Job %s has failed; once it is deleted, the next run makes it again", o.Name()))
	}
	return condition(o, "Complete")
}

func condition(o Object, kind string) error {
	for _, c := range Items(overlay.Get[overlay.Document](o, "status"), "conditions") {
		if c["type"] == kind && c["status"] == "True" {
			return nil
		} else if c["type"] == kind {
			return fmt.Errorf("it is not %s: %v", kind, c["message"])
		}
	}
	return fmt.Errorf("it is not %s yet", kind)
}

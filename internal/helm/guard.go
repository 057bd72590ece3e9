package helm

import (
	"fmt"

	"helm.sh/helm/v4/pkg/kube"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Guard stands between Helm and the cluster. Helm would delete whatever a chart names, whoever made it, and all that
// it owns. So Helm deletes nothing here. The objects, those of hooks too, are as the chart has them.
type Guard struct {
	// Applying is called before objects are made or changed, and Delete in place of each deletion.
	Applying, Delete func(objects []map[string]any) error
}

type guardedClient struct {
	*kube.Client
	guard Guard
}

// Create tells the guard first.
func (c guardedClient) Create(list kube.ResourceList, options ...kube.ClientCreateOption) (*kube.Result, error) {
	if err := hand(list, c.guard.Applying); err != nil {
		return &kube.Result{}, err
	}
	return c.Client.Create(list, options...)
}

// Update tells the guard first, and leaves to it the objects that the release no longer has.
func (c guardedClient) Update(old, next kube.ResourceList, options ...kube.ClientUpdateOption) (*kube.Result, error) {
	if err := hand(next, c.guard.Applying); err != nil {
		return &kube.Result{}, err
	}
	result, err := c.Client.Update(old.Intersect(next), next, options...)
	if err != nil {
		return result, err
	}
	return result, hand(old.Difference(next), c.guard.Delete)
}

// Delete leaves the objects to the guard.
func (c guardedClient) Delete(list kube.ResourceList, _ metav1.DeletionPropagation) (*kube.Result, []error) {
	if err := hand(list, c.guard.Delete); err != nil {
		return nil, []error{err}
	}
	return &kube.Result{Deleted: list}, nil
}

func hand(list kube.ResourceList, to func([]map[string]any) error) error {
	if len(list) == 0 {
		return nil
	}
	objects := make([]map[string]any, len(list))
	for i, info := range list {
		var err error
		objects[i], err = runtime.DefaultUnstructuredConverter.ToUnstructured(info.Object.DeepCopyObject())
		if err != nil {
			return fmt.Errorf("reading %s: %w", info.ObjectName(), err)
		}
	}
	return to(objects)
}

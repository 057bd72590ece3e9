package kube

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// DeleteNode deletes a Node, if there is one, and the Pods bound to it, which would otherwise linger for a minute.
func (c *Client) DeleteNode(ctx context.Context, name string) error {
	if err := c.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	pods, err := c.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + name})
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		// The UID spares a StatefulSet's replacement, which has the same name.
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		if err := c.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}

// TouchStaticPods makes a node's kubelet report on its static Pods now. One that found the API down while they
// restarted would leave them looking old or not Ready for over a minute, and no longer, so a failure here is no loss.
func (c *Client) TouchStaticPods(ctx context.Context, node string, names []string) {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"installer/restarted":%q}}}`, time.Now().Format(time.RFC3339))
	var group sync.WaitGroup
	for _, name := range names {
		group.Go(func() {
			_, _ = c.CoreV1().Pods(metav1.NamespaceSystem).Patch(ctx, name+"-"+node, types.MergePatchType, patch, metav1.PatchOptions{})
		})
	}
	group.Wait()
}

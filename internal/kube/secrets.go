package kube

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"installer/internal/engine"
)

// RewriteSecrets has each Secret stored as the API servers now write. An empty patch changes nothing in a Secret,
// but the server stores it again if another provider than its first one wrote it.
func (c *Client) RewriteSecrets(ctx context.Context) error {
	var names []types.NamespacedName // all are listed first, as a list's continuation expires
	for options := (metav1.ListOptions{Limit: 100}); ; {
		page, err := c.CoreV1().Secrets(metav1.NamespaceAll).List(ctx, options)
		if err != nil {
			return err
		}
		for _, secret := range page.Items {
			names = append(names, types.NamespacedName{Namespace: secret.Namespace, Name: secret.Name})
		}
		if options.Continue = page.Continue; page.Continue == "" {
			break
		}
	}
	engine.Note(ctx, "storing %d Secrets again", len(names))
	for _, name := range names {
		secrets := c.CoreV1().Secrets(name.Namespace)
		_, err := secrets.Patch(ctx, name.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{})
		if IgnoreNotFound(err) != nil {
			return fmt.Errorf("storing Secret %s again: %w", name, err)
		}
	}
	return nil
}

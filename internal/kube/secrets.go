package kube

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"installer/internal/engine"
)

// secretWriters lets etcd commit several writes with one sync, and is few beside the 200 that an API server admits.
const secretWriters = 16

// RewriteSecrets has each Secret stored as the API servers now write. An empty patch changes nothing in a Secret,
// but the server stores it again if another provider than its first one wrote it.
func (c *Client) RewriteSecrets(ctx context.Context) error {
	names, err := c.secretNames(ctx) // all are listed first, as a list's continuation expires
	if err != nil {
		return err
	}
	engine.Note(ctx, "storing %d Secrets again", len(names))
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(secretWriters)
	for _, name := range names {
		if writing.Err() != nil {
			break
		}
		writers.Go(func() error {
			secrets := c.CoreV1().Secrets(name.Namespace)
			_, err := secrets.Patch(writing, name.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{})
			if IgnoreNotFound(err) != nil {
				return fmt.Errorf("storing Secret %s again: %w", name, err)
			}
			return nil
		})
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	return ctx.Err() // a cancelled run may have left some out
}

func (c *Client) secretNames(ctx context.Context) (names []types.NamespacedName, _ error) {
	for options := (metav1.ListOptions{Limit: 100}); ; {
		page, err := c.CoreV1().Secrets(metav1.NamespaceAll).List(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, secret := range page.Items {
			names = append(names, types.NamespacedName{Namespace: secret.Namespace, Name: secret.Name})
		}
		if options.Continue = page.Continue; page.Continue == "" {
			return names, nil
		}
	}
}

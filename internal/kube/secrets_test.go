package kube

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
)

func TestEverySecretIsRewrittenOrThereIsAnError(t *testing.T) {
	const count = 10 * secretWriters
	for want, answer := range map[string]func(cancel func()) error{
		"":                            func(func()) error { return apierrors.NewNotFound(corev1.Resource("secrets"), "s20") },
		"kube-system/s20 again: full": func(func()) error { return errors.New("full") },
		"context canceled":            func(cancel func()) error { cancel(); return nil },
	} {
		c, patched := newCluster(), map[string]bool{}
		for i := range count {
			c.add(&corev1.Secret{ObjectMeta: named(fmt.Sprint("s", i))})
		}
		ctx, cancel := context.WithCancel(t.Context())
		c.fake.PrependReactor("patch", "secrets", func(action clienttesting.Action) (_ bool, _ runtime.Object, err error) {
			c.mu.Lock()
			defer c.mu.Unlock()
			name := action.(clienttesting.PatchAction).GetName()
			if patched[name] = true; name == "s20" {
				err = answer(cancel)
			}
			return true, nil, err
		})
		wantError(t, c.RewriteSecrets(ctx), want)
		if cancel(); want == "" && len(patched) != count {
			t.Errorf("%d of %d Secrets were rewritten", len(patched), count)
		}
	}
}

package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	status "helm.sh/helm/v4/pkg/release/common"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"installer/internal/kube"
)

// Revision is one install or upgrade of a release.
type Revision struct {
	Number   int
	Manifest string
	// Stored is when it began, by the API server's clock.
	Stored time.Time
	// FirstDeployed is when the release began, by the clock of whoever installed it.
	FirstDeployed time.Time
	// Foreign says that another program has made it.
	Foreign bool
}

// History returns the revisions that Helm still has, the oldest first. There are none if the release is not installed.
func History(ctx context.Context, config *rest.Config, namespace, name string) ([]Revision, error) {
	client, err := corev1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	all, err := storage.Init(driver.NewSecrets(client.Secrets(namespace))).History(name)
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the release %s/%s: %w", namespace, name, err)
	}
	var revisions []Revision
	uninstalled := 0
	for _, one := range all {
		stored, _ := concrete(one, nil)
		key := fmt.Sprintf("%s.%s.v%d", storage.HelmStorageType, name, stored.Version)
		secret, err := client.Secrets(namespace).Get(ctx, key, metav1.GetOptions{})
		if err != nil {
			return nil, fmt.Errorf("reading the release %s/%s: %w", namespace, name, err)
		}
		if stored.Info.Status == status.StatusUninstalled {
			uninstalled = max(uninstalled, stored.Version)
		}
		revisions = append(revisions, Revision{
			Number: stored.Version, Manifest: stored.Manifest, Stored: secret.CreationTimestamp.Time,
			FirstDeployed: stored.Info.FirstDeployed, Foreign: slices.ContainsFunc(secret.ManagedFields, createdByOther),
		})
	}
	slices.SortFunc(revisions, func(a, b Revision) int { return a.Number - b.Number })
	return slices.DeleteFunc(revisions, func(r Revision) bool { return r.Number <= uninstalled }), nil
}

// createdByOther goes by a Secret's type, which never changes, and so stays with the manager that made the Secret.
func createdByOther(entry metav1.ManagedFieldsEntry) bool {
	fields, _ := json.Marshal(entry.FieldsV1) // it was JSON a moment ago
	return entry.Manager != kube.FieldManager && bytes.Contains(fields, []byte(`"f:type"`))
}

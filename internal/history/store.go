package history

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/cluster"
	"installer/internal/kube"
)

const (
	configMap = "installer-history"
	format    = "1"
	// kept is how many runs stay. With the limit on each text, they fill a fraction of a ConfigMap.
	kept = 200
)

// Read returns the cluster's history.
func Read(ctx context.Context, c *cluster.Cluster) (List, error) {
	list := List{Version: 1, Kind: "history", Cluster: c.Inventory.Name}
	client, err := c.API(ctx)
	if err == nil {
		list.Runs, err = read(ctx, client)
	}
	return list, err
}

func read(ctx context.Context, client *kube.Client) ([]Run, error) {
	stored, err := client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, configMap, metav1.GetOptions{})
	if err != nil {
		return []Run{}, kube.IgnoreNotFound(err)
	}
	return decode(stored)
}

func decode(stored *corev1.ConfigMap) ([]Run, error) {
	if found := stored.Data["format"]; found != format && found != "" {
		return nil, fmt.Errorf("the history has format %q, and this installer knows format %s; use a newer one",
			found, format)
	}
	runs := []Run{}
	if err := json.Unmarshal([]byte(stored.Data["runs"]), &runs); err != nil {
		return nil, fmt.Errorf("the history is damaged (%w); `kubectl -n kube-system delete configmap %s` starts it anew",
			err, configMap)
	}
	return runs, nil
}

// store puts a run last, in place of an earlier entry for it. Without keep, it only removes that entry.
func store(ctx context.Context, client *kube.Client, run Run, keep bool) error {
	encode := func(runs []Run) map[string]string {
		if runs = slices.DeleteFunc(runs, func(other Run) bool { return other.ID == run.ID }); keep {
			runs = append(runs, run)
		}
		text, _ := json.Marshal(runs[max(0, len(runs)-kept):]) // plain data always encodes
		return map[string]string{"format": format, "runs": string(text)}
	}
	configMaps := client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	err := kube.Update(ctx, configMaps, configMap, func(stored *corev1.ConfigMap) (bool, error) {
		runs, err := decode(stored)
		stored.Data = encode(runs)
		return true, err
	})
	if apierrors.IsNotFound(err) {
		first := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: configMap}, Data: encode([]Run{})}
		_, err = configMaps.Create(ctx, first, metav1.CreateOptions{})
	}
	return err
}

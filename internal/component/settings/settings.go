// Package settings keeps the configuration that a cluster stores for kubeadm, the kubelets, kube-proxy and CoreDNS.
package settings

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// API returns the cluster's client once there is a cluster.
type API func(context.Context) (*kube.Client, error)

// entry is one key of a ConfigMap in kube-system.
type entry struct{ configMap, key string }

var (
	clusterEntry   = entry{"kubeadm-config", "ClusterConfiguration"}
	kubeletEntry   = entry{"kubelet-config", "kubelet"}
	kubeProxyEntry = entry{proxyName, "config.conf"}
)

// The record holds, by ConfigMap, what we last applied. It tells which keys are ours to remove.
const (
	recordName   = "installer"
	recordFormat = "1"
)

// Stored is what a cluster holds.
type Stored struct {
	Cluster kubeadmconfig.Cluster
	Kubelet overlay.Document
	// KubeProxy is empty if the cluster has none.
	KubeProxy overlay.Document
	// Inherited says that another tool has made the cluster, which therefore gets none of our defaults.
	Inherited bool
	applied   map[string]overlay.Document
	record    map[string]string
}

// Read fetches the settings.
func Read(ctx context.Context, client *kube.Client) (Stored, error) {
	data, err := readConfigMaps(ctx, client, clusterEntry.configMap, kubeletEntry.configMap, proxyName, recordName)
	if err != nil {
		return Stored{}, err
	}
	if format, found := data[recordName]["format"]; found && format != recordFormat {
		return Stored{}, fmt.Errorf("kube-system/%s has format %s, which a newer installer wrote; use that one",
			recordName, format)
	}
	var invalid error
	parse := func(text string) overlay.Document {
		document, err := overlay.Parse(text)
		invalid = errors.Join(invalid, err)
		return document
	}
	text := func(e entry) string { return data[e.configMap][e.key] }
	stored := Stored{
		Kubelet: parse(text(kubeletEntry)), KubeProxy: parse(text(kubeProxyEntry)),
		applied: map[string]overlay.Document{}, record: data[recordName], Inherited: data[recordName][inheritedNote] != "",
	}
	for _, e := range []entry{clusterEntry, kubeletEntry, kubeProxyEntry} {
		stored.applied[e.configMap] = parse(data[recordName][e.configMap])
	}
	stored.Cluster, err = kubeadmconfig.ParseCluster(text(clusterEntry))
	return stored, errors.Join(err, invalid)
}

// readConfigMaps asks for all at once, and returns their data by name. Only the first must exist.
func readConfigMaps(ctx context.Context, client *kube.Client, names ...string) (map[string]map[string]string, error) {
	found, failures := make([]*corev1.ConfigMap, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() { found[i], failures[i] = configMaps(client).Get(ctx, name, metav1.GetOptions{}) })
	}
	group.Wait()
	data := map[string]map[string]string{}
	for i, name := range names {
		if failures[i] == nil {
			data[name] = found[i].Data
		} else if i == 0 || !apierrors.IsNotFound(failures[i]) {
			return nil, fmt.Errorf("reading kube-system/%s: %w", name, failures[i])
		}
	}
	return data, nil
}

// Applied reports whether an install or apply has ever completed on the cluster's settings.
func (s Stored) Applied() bool { return len(s.applied[clusterEntry.configMap]) > 0 }

// immutable lists what cannot change once a cluster exists, and why.
var immutable = map[string]string{
	"networking.serviceSubnet": "every Service and the API server's certificate have addresses in it",
	"networking.podSubnet":     "each node's share of it is set for good when the node joins",
	"networking.dnsDomain":     "running pods and issued tokens carry it",
	"controlPlaneEndpoint":     "every node's kubeconfig names it",
	"certificatesDir":          "the cluster's certificates are there",
	"etcd.local.dataDir":       "etcd would start with no data",
	"encryptionAlgorithm":      "the cluster's CAs were made with it",
	"clusterName":              "the cluster's kubeconfigs carry it",
}

// Wanted returns the cluster's kubeadm configuration with the inventory laid over it, and a sentence for each
// change that cannot be made in place.
func (s Stored) Wanted(inv *inventory.Cluster) (wanted kubeadmconfig.Cluster, refusals []string) {
	asked := kubeadmconfig.FromInventory(inv)
	previous := s.applied[clusterEntry.configMap]
	wanted = s.Cluster.With(overlay.Merge(s.Cluster.Document, previous, asked.Document))
	followEndpoints(s.Cluster, asked, wanted)
	for _, field := range slices.Sorted(maps.Keys(immutable)) {
		path := strings.Split(field, ".")
		have, want := s.Cluster.Get(path...), asked.Get(path...)
		if inv.SetByUser["services.kubeadm."+field] && have != want && have+":6443" != want && have != want+":6443" {
			refusals = append(refusals, fmt.Sprintf("services.kubeadm.%s cannot change from %q to %q on a running cluster: %s",
				field, have, want, immutable[field]))
		}
		overlay.Set(wanted.Document, overlay.Get[any](s.Cluster.Document, path...), path...)
	}
	lists := [][]string{
		{"apiServer", "certSANs"},
		{"apiServer", "extraVolumes"}, {"controllerManager", "extraVolumes"}, {"scheduler", "extraVolumes"},
	}
	for _, path := range lists {
		if foreign := foreignItems(path, s.Cluster.Document, previous, asked.Document); len(foreign) > 0 {
			items, live := slices.Concat(overlay.Get[[]any](asked.Document, path...), foreign), s.Cluster.Document
			if sameItems(items, overlay.Get[[]any](live, path...)) {
				items = overlay.Get[[]any](live, path...)
			}
			overlay.Set(wanted.Document, items, path...)
		}
	}
	return wanted, refusals
}

// followEndpoints keeps kubeadm's own copy of an external etcd's endpoints in step with them.
func followEndpoints(live, asked, wanted kubeadmconfig.Cluster) {
	urls := func(c kubeadmconfig.Cluster, field string) []any {
		return overlay.Get[[]any](c.Document, "etcd", "external", field)
	}
	copied := urls(live, "httpEndpoints")
	if copied != nil && urls(asked, "httpEndpoints") == nil && slices.Equal(copied, urls(live, "endpoints")) {
		overlay.Set(wanted.Document, urls(wanted, "endpoints"), "etcd", "external", "httpEndpoints")
	}
}

// sameItems reports whether two lists differ only in their order.
func sameItems(a, b []any) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(item any) bool { return !overlay.HasItem(b, item) })
}

// foreignItems returns the items of a live list that we neither put there nor ask for. Volumes are told apart by name.
func foreignItems(path []string, live, previous, asked overlay.Document) []any {
	identity := func(item any) any {
		if volume, ok := item.(overlay.Document); ok {
			return volume["name"]
		}
		return item
	}
	ours := map[any]bool{}
	for _, item := range slices.Concat(overlay.Get[[]any](previous, path...), overlay.Get[[]any](asked, path...)) {
		ours[identity(item)] = true
	}
	items := slices.Clone(overlay.Get[[]any](live, path...))
	return slices.DeleteFunc(items, func(item any) bool { return ours[identity(item)] })
}

// Record notes that the inventory's settings are the applied ones.
func Record(ctx context.Context, client *kube.Client, inv *inventory.Cluster) error {
	return record(ctx, client, map[entry]overlay.Document{
		clusterEntry:   kubeadmconfig.FromInventory(inv).Document,
		kubeletEntry:   kubeadmconfig.Kubelet(inv),
		kubeProxyEntry: kubeadmconfig.KubeProxy(inv),
	})
}

func record(ctx context.Context, client *kube.Client, applied map[entry]overlay.Document) error {
	return editRecord(ctx, client, func(data map[string]string) {
		for e, document := range applied {
			data[e.configMap] = overlay.Text(document)
		}
	})
}

// PartialNote names the nodes that the last apply was limited to, with spaces.
const PartialNote = "partial-apply"

// Note returns what SetNote stored under a name, or nothing.
func (s Stored) Note(name string) string { return s.record[name] }

// SetNote keeps a text in the record, so that a backup has it with the data that it describes. Empty text removes it.
func SetNote(ctx context.Context, client *kube.Client, name, text string) error {
	return editRecord(ctx, client, func(data map[string]string) {
		if data[name] = text; text == "" {
			delete(data, name)
		}
	})
}

func editRecord(ctx context.Context, client *kube.Client, change func(map[string]string)) error {
	empty := &corev1.ConfigMap{Data: map[string]string{"format": recordFormat}}
	empty.Name = recordName
	_, err := configMaps(client).Create(ctx, empty, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return edit(ctx, client, recordName, func(configMap *corev1.ConfigMap) { change(configMap.Data) })
}

func edit(ctx context.Context, client *kube.Client, name string, change func(*corev1.ConfigMap)) error {
	return kube.Update(ctx, configMaps(client), name, func(live *corev1.ConfigMap) (bool, error) {
		change(live)
		return true, nil
	})
}

func configMaps(client *kube.Client) typedcorev1.ConfigMapInterface {
	return client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
}

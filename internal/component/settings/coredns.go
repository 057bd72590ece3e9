package settings

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/util/retry"

	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kube/object"
	"installer/internal/overlay"
	"installer/internal/resource"
)

// CoreDNSNote is in the record while services.coredns is applied.
const CoreDNSNote = "coredns"

const (
	dnsName    = "coredns"
	dnsTimeout = 3 * time.Minute
)

// dnsRecord is the text of CoreDNSNote. It is not on the Deployment, since kubeadm replaces that whole.
type dnsRecord struct {
	Original dnsState // what the section replaced when it was first applied
	Healthy  dnsState // the last that was rolled out
	// Files are the ConfigMap's keys that may be ours, and Undo takes back what may be ours in the Deployment.
	Files, Undo []string
	// Zones have server blocks that may be ours, besides those of Healthy.
	Zones      []string
	Unfinished bool
}

// dns is cluster DNS as a check found it.
type dns struct {
	client     *kube.Client
	record     dnsRecord
	files      map[string]string
	deployment *appsv1.Deployment
}

// CoreDNS keeps CoreDNS's files and Deployment as the inventory has them, or as they were before it had the section.
// With no inventory, they stay as last applied. If the new pods do not become ready, the old settings come back.
func CoreDNS(api API, inv *inventory.Cluster) engine.Action {
	return withStored(api, func(client *kube.Client, stored Stored) engine.Action {
		note := stored.Note(CoreDNSNote)
		asked := inv != nil && inv.Services.CoreDNS.Corefile != ""
		return resource.If(asked || note != "", resource.Later(func(ctx context.Context) (engine.Action, error) {
			d, err := readDNS(ctx, client, note)
			switch {
			case err != nil:
				return nil, err
			case asked:
				wanted := wantedDNS(inv)
				if note == "" && d.runsAs(inv, wanted) {
					return engine.Sequence{}, nil
				} else if note == "" {
					d.record.Original = wanted.displaced(d.files)
					d.record.Healthy = d.record.Original
				}
				return d.converge(wanted, false)
			case inv == nil:
				return d.converge(d.record.Healthy, false)
			}
			return d.converge(d.record.Original, true)
		}))
	})
}

func readDNS(ctx context.Context, client *kube.Client, note string) (*dns, error) {
	configMap, err := configMaps(client).Get(ctx, dnsName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	d := &dns{client: client, files: configMap.Data}
	if note != "" {
		if err := json.Unmarshal([]byte(note), &d.record); err != nil {
			return nil, fmt.Errorf("reading %s in kube-system/%s: %w", CoreDNSNote, recordName, err)
		}
	}
	d.deployment, err = client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, dnsName, metav1.GetOptions{})
	return d, err
}

func (d *dns) converge(wanted dnsState, leaving bool) (engine.Action, error) {
	var changes []engine.Change
	files := wanted.over(d.files, d.record)
	for _, name := range sets.List(sets.KeySet(files).Union(sets.KeySet(d.files))) {
		before, was := d.files[name]
		if after, is := files[name]; before != after || was != is {
			changes = append(changes, configMapChange(dnsName+": "+name, before, after))
		}
	}
	next, _, err := d.patched(wanted)
	if err != nil {
		return nil, err
	}
	// With no ready pod, as before there is a pod network, there is nothing to disturb or wait for.
	serving := d.deployment.Status.ReadyReplicas > 0
	if d.record.Unfinished || !equality.Semantic.DeepEqual(next, d.deployment) {
		change := engine.Change{Kind: "Deployment", Name: "kube-system/coredns", Summary: "roll out"}
		change.Before, change.After = overlay.Text(d.deployment.Spec), overlay.Text(next.Spec)
		if serving {
			change.Restarts = []string{dnsName}
		}
		changes = append(changes, change)
	}
	for i := range changes {
		if !serving && !leaving && len(d.record.Healthy.Patches) == 0 { // these are its first settings
			changes[i].Op = engine.Add
		}
	}
	if len(changes) == 0 && (leaving || !reflect.DeepEqual(wanted, d.record.Healthy)) {
		changes = append(changes, engine.Change{Kind: "record", Name: CoreDNSNote, Quiet: true})
	}
	return engine.Funcs{
		OnCheck: func(context.Context) ([]engine.Change, error) { return changes, nil },
		OnApply: func(ctx context.Context, _ []engine.Change) error {
			if err := d.roll(ctx, wanted, serving); err != nil {
				return revert(ctx, "CoreDNS", err, func() error { return d.roll(ctx, d.record.Healthy, serving) })
			} else if leaving {
				return SetNote(ctx, d.client, CoreDNSNote, "")
			}
			return nil
		},
	}, nil
}

// roll records what it is about to change first, so that a killed run leaves nothing of ours unrecorded.
func (d *dns) roll(ctx context.Context, wanted dnsState, await bool) error {
	deployments := d.client.AppsV1().Deployments(metav1.NamespaceSystem)
	files := slices.Sorted(maps.Keys(wanted.Files))
	var undo []string
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if d.deployment, err = deployments.Get(ctx, dnsName, metav1.GetOptions{}); err != nil {
			return err
		}
		var next *appsv1.Deployment
		if next, undo, err = d.patched(wanted); err != nil {
			return err
		}
		d.record.Files, d.record.Undo = union(d.record.Files, files), union(d.record.Undo, undo)
		d.record.Zones, d.record.Unfinished = union(d.record.Zones, wanted.zones()), true
		if err := d.save(ctx); err != nil {
			return err
		}
		write := func(live *corev1.ConfigMap) { live.Data = wanted.over(live.Data, d.record) }
		if err := edit(ctx, d.client, dnsName, write); err != nil {
			return err
		}
		_, err = deployments.Update(ctx, next, metav1.UpdateOptions{})
		return err
	})
	if err == nil && await {
		err = d.client.AwaitDeployment(ctx, metav1.NamespaceSystem, dnsName, dnsTimeout)
	}
	if err != nil {
		return err
	}
	d.record = dnsRecord{Original: d.record.Original, Healthy: wanted, Files: files, Undo: undo}
	return d.save(ctx)
}

func (d *dns) save(ctx context.Context) error {
	return SetNote(ctx, d.client, CoreDNSNote, jsonText(d.record))
}

// patched returns the Deployment with a state's patches in place of our earlier ones, and what takes them back.
func (d *dns) patched(wanted dnsState) (*appsv1.Deployment, []string, error) {
	if !d.record.Unfinished && slices.Equal(wanted.Patches, d.record.Healthy.Patches) { // the server's defaults stay
		next, err := applyPatches(d.deployment, wanted.Patches)
		return next, d.record.Undo, err
	}
	base, err := applyPatches(d.deployment, d.record.Undo)
	if err != nil {
		return nil, nil, err
	}
	next, err := applyPatches(base, wanted.Patches)
	if err != nil {
		return nil, nil, err
	}
	undo, err := strategicpatch.CreateTwoWayMergePatch(object.Encode(next), object.Encode(base), base)
	return next, []string{string(undo)}, err
}

func applyPatches(deployment *appsv1.Deployment, patches []string) (_ *appsv1.Deployment, err error) {
	text, patched := object.Encode(deployment), &appsv1.Deployment{}
	for _, patch := range patches {
		if text, err = strategicpatch.StrategicMergePatch(text, []byte(patch), patched); err != nil {
			return nil, errors.Join(errors.New("services.coredns.deployment does not fit the Deployment"), err)
		}
	}
	return patched, json.Unmarshal(text, patched)
}

func union(old, added []string) []string {
	known := func(item string) bool { return slices.Contains(old, item) }
	return append(slices.Clone(old), slices.DeleteFunc(slices.Clone(added), known)...)
}

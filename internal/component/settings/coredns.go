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
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/util/retry"

	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kube"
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

// CoreDNS keeps CoreDNS's files and Deployment as the inventory has them, or as they were before if it has no such section.
// With no inventory, they are kept as they were last applied. If the new pods do not become ready, the old settings come back.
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
				if note == "" {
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
	configMap, err := client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, dnsName, metav1.GetOptions{})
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
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(files)), maps.Keys(d.files))))) {
		before, was := d.files[name]
		if after, is := files[name]; before != after || was != is {
			changes = append(changes, engine.Change{Kind: "ConfigMap", Name: "kube-system/coredns: " + name, Before: before, After: after})
		}
	}
	next, _, err := d.patched(wanted)
	if err != nil {
		return nil, err
	}
	serving := d.deployment.Status.ReadyReplicas > 0 // if not, as before there is a pod network, there is nothing to disturb or wait for
	if d.record.Unfinished || !equality.Semantic.DeepEqual(next, d.deployment) {
		change := engine.Change{Kind: "Deployment", Name: "kube-system/coredns", Summary: "roll out", Before: specText(d.deployment), After: specText(next)}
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
			failure := d.roll(ctx, wanted, serving)
			if failure == nil && leaving {
				return SetNote(ctx, d.client, CoreDNSNote, "")
			} else if failure == nil || ctx.Err() != nil {
				return failure
			}
			engine.Note(ctx, "putting back the old configuration of CoreDNS")
			if err := d.roll(ctx, d.record.Healthy, serving); err != nil {
				return fmt.Errorf("%w\nputting the old configuration back failed too: %w", failure, err)
			}
			return resource.Reverted{Cause: failure}
		},
	}, nil
}

// roll notes what it is about to change before it does, so that a killed run leaves nothing of ours that is not on record.
func (d *dns) roll(ctx context.Context, wanted dnsState, await bool) error {
	deployments := d.client.AppsV1().Deployments(metav1.NamespaceSystem)
	var undo []string
	err := retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		if d.deployment, err = deployments.Get(ctx, dnsName, metav1.GetOptions{}); err != nil {
			return err
		}
		var next *appsv1.Deployment
		if next, undo, err = d.patched(wanted); err != nil {
			return err
		}
		d.record.Files, d.record.Undo, d.record.Unfinished = union(d.record.Files, slices.Sorted(maps.Keys(wanted.Files))), union(d.record.Undo, undo), true
		d.record.Zones = union(d.record.Zones, wanted.zones())
		if err := d.save(ctx); err != nil {
			return err
		}
		if err := edit(ctx, d.client, dnsName, func(live *corev1.ConfigMap) { live.Data = wanted.over(live.Data, d.record) }); err != nil {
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
	d.record = dnsRecord{Original: d.record.Original, Healthy: wanted, Files: slices.Sorted(maps.Keys(wanted.Files)), Undo: undo}
	return d.save(ctx)
}

func (d *dns) save(ctx context.Context) error {
	return SetNote(ctx, d.client, CoreDNSNote, jsonText(d.record))
}

// patched returns the Deployment with a state's patches in place of our earlier ones, and what takes them back.
func (d *dns) patched(wanted dnsState) (*appsv1.Deployment, []string, error) {
	if !d.record.Unfinished && slices.Equal(wanted.Patches, d.record.Healthy.Patches) { // what the server has filled in since then stays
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
	undo, err := strategicpatch.CreateTwoWayMergePatch([]byte(jsonText(next)), []byte(jsonText(base)), base)
	return next, []string{string(undo)}, err
}

func applyPatches(deployment *appsv1.Deployment, patches []string) (_ *appsv1.Deployment, err error) {
	text, patched := []byte(jsonText(deployment)), &appsv1.Deployment{}
	for _, patch := range patches {
		if text, err = strategicpatch.StrategicMergePatch(text, []byte(patch), patched); err != nil {
			return nil, errors.Join(errors.New("services.coredns.deployment does not fit the Deployment"), err)
		}
	}
	return patched, json.Unmarshal(text, patched)
}

func union(old, added []string) []string {
	return append(slices.Clone(old), slices.DeleteFunc(slices.Clone(added), func(item string) bool { return slices.Contains(old, item) })...)
}

package federation

import (
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/resource"
)

const (
	federationsKey = "federations"
	// owedKey is written with a changed Corefile and removed once CoreDNS runs with it. Its value is the time of the change.
	owedKey = "installer/restart-owed"
	// restartKey is the one that `kubectl rollout restart` sets.
	restartKey = "kubectl.kubernetes.io/restartedAt"
)

func (m *membership) kubeDNS() ref {
	return m.cluster.core("ConfigMap", metav1.NamespaceSystem, "kube-dns")
}

func (m *membership) coreDNS() ref {
	return m.cluster.core("ConfigMap", metav1.NamespaceSystem, "coredns")
}

// entries returns the name=zone pairs of a kube-dns ConfigMap, and the place of the federation's or -1.
func (m *membership) entries(kubeDNS *unstructured.Unstructured) (entries []string, ours int) {
	if kubeDNS != nil {
		text, _, _ := unstructured.NestedString(kubeDNS.Object, "data", federationsKey)
		entries = commaList(text)
	}
	return entries, slices.IndexFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, m.federation+"=") })
}

// joinedZone returns the zone that the member has on record for the federation, if any.
func (m *membership) joinedZone(ctx context.Context) (string, error) {
	live, err := m.kubeDNS().read(ctx)
	entries, ours := m.entries(live)
	if ours < 0 {
		return "", err
	}
	return strings.TrimPrefix(entries[ours], m.federation+"="), nil
}

func (m *membership) addEntry(_ context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if live == nil {
		live = m.kubeDNS().blank()
	}
	entry := m.federation + "=" + m.record.zone
	entries, ours := m.entries(live)
	if ours < 0 {
		entries = append(entries, entry)
	} else {
		entries[ours] = entry
	}
	if ownerOf(live).federation == "" {
		m.mark(live)
	}
	return live, unstructured.SetNestedField(live.Object, strings.Join(entries, ","), "data", federationsKey)
}

func (m *membership) dropEntry(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	entries, ours := m.entries(live)
	if ours < 0 {
		return live, nil
	}
	entries = slices.Delete(entries, ours, ours+1)
	if ownerOf(live) == m.owner {
		heir, err := m.heir(ctx, entries)
		if err != nil {
			return nil, err
		}
		heir.mark(live)
	}
	if len(entries) > 0 {
		return live, unstructured.SetNestedField(live.Object, strings.Join(entries, ","), "data", federationsKey)
	}
	unstructured.RemoveNestedField(live.Object, "data", federationsKey)
	if data, _, _ := unstructured.NestedMap(live.Object, "data"); len(data) == 0 && live.Object["binaryData"] == nil {
		return nil, nil
	}
	return live, nil
}

// heir returns the first of the remaining federations that has an account in the member, or nobody.
func (m *membership) heir(ctx context.Context, entries []string) (owner, error) {
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		accounts, err := list[corev1.ServiceAccount](ctx, m.cluster.core("ServiceAccount", "", ""), owner{federation: name}.marks())
		if err != nil {
			return owner{}, err
		} else if len(accounts) > 0 {
			return ownerOf(&accounts[0]), nil
		}
	}
	return owner{}, nil
}

// corefileEdit is an edit of the member's Corefile, if it has one, that leaves a restart owed.
func (m *membership) corefileEdit(rewrite func(corefile, joinedZone string) (string, error)) edit {
	return func(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		joinedZone, err := m.joinedZone(ctx)
		if live == nil || err != nil {
			return nil, err
		}
		before, _, _ := unstructured.NestedString(live.Object, "data", "Corefile")
		after, err := rewrite(before, joinedZone)
		if err != nil {
			return nil, diag.Refuse("the Corefile of %s: %w", m.cluster.name, err)
		}
		if after == before {
			return live, nil
		}
		live.SetAnnotations(labels.Merge(live.GetAnnotations(), labels.Set{owedKey: time.Now().UTC().Format(time.RFC3339Nano)}))
		return live, unstructured.SetNestedField(live.Object, after, "data", "Corefile")
	}
}

func (m *membership) addBlock() engine.Action {
	return m.coreDNS().edited(m.corefileEdit(func(corefile, joinedZone string) (string, error) { return withBlock(corefile, m.record, joinedZone) }))
}

func (m *membership) dropBlock() engine.Action {
	return m.coreDNS().edited(m.corefileEdit(func(corefile, joinedZone string) (string, error) {
		before, after, err := cutBlock(corefile, m.federation, joinedZone)
		return before + after, err
	}))
}

// withRestart is a change of the Corefile, followed by the restart that it or an interrupted run has left owed.
func (m *membership) withRestart(change engine.Action) engine.Action {
	var owed string
	restart := resource.When(func(ctx context.Context) (bool, error) {
		live, err := m.coreDNS().read(ctx)
		if live == nil {
			return false, err
		}
		owed = live.GetAnnotations()[owedKey]
		return owed != "", nil
	}, engine.Change{Kind: "Deployment", Name: m.coreDNS().path(), Summary: "restart"}, func(ctx context.Context) error {
		if err := m.restartCoreDNS(ctx, owed); err != nil {
			return err
		}
		return engine.Converge(ctx, m.coreDNS().edited(func(_ context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
			if live != nil && live.GetAnnotations()[owedKey] == owed {
				unstructured.RemoveNestedField(live.Object, "metadata", "annotations", owedKey)
			}
			return live, nil
		}))
	})
	steps := engine.Sequence{change, restart}
	return engine.Funcs{OnApply: steps.Apply, OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		changes, err := steps.Check(ctx)
		for i := range changes {
			changes[i].Restarts = []string{"coredns"}
		}
		return changes, err
	}}
}

func (m *membership) restartCoreDNS(ctx context.Context, owed string) error {
	r := m.cluster.deployment(metav1.NamespaceSystem, "coredns")
	deployment, err := get[appsv1.Deployment](ctx, r)
	if err != nil {
		return err
	}
	if deployment == nil || !servesThroughRollout(deployment) {
		engine.Warn(ctx, "CoreDNS of %s has no ready replica to spare, so it is not restarted; its reload plugin takes up the change within two minutes", m.cluster.name)
		return nil
	}
	return engine.Converge(ctx, engine.Sequence{
		r.edited(func(_ context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
			if live == nil {
				return nil, nil
			}
			return live, annotatePods(live, restartKey, owed)
		}),
		rolledOut(r, m.Timeout),
	})
}

// servesThroughRollout reports whether a Deployment is whole, and its strategy keeps a replica serving.
// One with a replica that cannot start would never finish its rollout.
func servesThroughRollout(deployment *appsv1.Deployment) bool {
	rolling, replicas := deployment.Spec.Strategy.RollingUpdate, int(ptr.Deref(deployment.Spec.Replicas, 1))
	if rolling == nil || deployment.Spec.Paused || int(deployment.Status.AvailableReplicas) < replicas {
		return false
	}
	unavailable, err := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, replicas, false)
	return err == nil && unavailable < replicas
}

package federation

import (
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/kube/object"
	"installer/internal/overlay"
	"installer/internal/resource"
)

const (
	federationsKey = "federations"
	// pendingKey holds the time when the Corefile was changed, until CoreDNS runs with it.
	pendingKey = "installer/restart-owed"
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
func (m *membership) entries(kubeDNS object.Object) (entries []string, ours int) {
	entries = commaList(kubeDNS.Text("data", federationsKey))
	return entries, slices.IndexFunc(entries, func(e string) bool { return strings.HasPrefix(e, m.federation+"=") })
}

// joinedZone returns the zone that the member has on record for the federation, if any.
func (m *membership) joinedZone(ctx context.Context) (string, error) {
	live, err := m.kubeDNS().Get(ctx)
	entries, ours := m.entries(live)
	if ours < 0 {
		return "", err
	}
	return strings.TrimPrefix(entries[ours], m.federation+"="), nil
}

func (m *membership) addEntry(_ context.Context, live object.Object) (object.Object, error) {
	if live == nil {
		live = blank(m.kubeDNS())
	}
	entry := m.federation + "=" + m.record.zone
	entries, ours := m.entries(live)
	if ours < 0 {
		entries = append(entries, entry)
	} else {
		entries[ours] = entry
	}
	if ownerOf(live.Meta()).federation == "" {
		m.mark(live.Meta())
	}
	live.Set(strings.Join(entries, ","), "data", federationsKey)
	return live, nil
}

func (m *membership) dropEntry(ctx context.Context, live object.Object) (object.Object, error) {
	entries, ours := m.entries(live)
	if ours < 0 {
		return live, nil
	}
	entries = slices.Delete(entries, ours, ours+1)
	if ownerOf(live.Meta()) == m.owner {
		successor, err := m.successor(ctx, entries)
		if err != nil {
			return nil, err
		}
		successor.mark(live.Meta())
	}
	if live.Set(nil, "data", federationsKey); len(entries) > 0 {
		live.Set(strings.Join(entries, ","), "data", federationsKey)
	}
	if len(overlay.Get[overlay.Document](live, "data")) == 0 && live["binaryData"] == nil {
		return nil, nil
	}
	return live, nil
}

// successor returns the first of the remaining federations that has an account in the member, or nobody.
func (m *membership) successor(ctx context.Context, entries []string) (owner, error) {
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		marks := owner{federation: name}.marks()
		accounts, err := list[corev1.ServiceAccount](ctx, m.cluster.core("ServiceAccount", "", ""), marks)
		if err != nil {
			return owner{}, err
		} else if len(accounts) > 0 {
			return ownerOf(&accounts[0]), nil
		}
	}
	return owner{}, nil
}

// editCorefile changes the member's Corefile, if it has one, and marks a restart as pending.
func (m *membership) editCorefile(rewrite func(corefile, joinedZone string) (string, error)) engine.Action {
	return m.coreDNS().Edit(func(ctx context.Context, live object.Object) (object.Object, error) {
		joinedZone, err := m.joinedZone(ctx)
		if live == nil || err != nil {
			return nil, err
		}
		before := live.Text("data", "Corefile")
		after, err := rewrite(before, joinedZone)
		if err != nil {
			return nil, diag.Refuse("the Corefile of %s: %w", m.cluster.Name, err)
		} else if after != before {
			live.Annotate(pendingKey, time.Now().UTC().Format(time.RFC3339Nano))
			live.Set(after, "data", "Corefile")
		}
		return live, nil
	})
}

func (m *membership) addBlock() engine.Action {
	return m.editCorefile(func(text, joinedZone string) (string, error) { return withBlock(text, m.record, joinedZone) })
}

func (m *membership) dropBlock() engine.Action {
	return m.editCorefile(func(corefile, joinedZone string) (string, error) {
		before, after, err := cutBlock(corefile, m.federation, joinedZone)
		return before + after, err
	})
}

// withRestart is a change of the Corefile, followed by the restart that it or an interrupted run has left pending.
func (m *membership) withRestart(change engine.Action) engine.Action {
	var since string
	pending := func(ctx context.Context) (bool, error) {
		live, err := m.coreDNS().Get(ctx)
		since = live.Annotation(pendingKey)
		return since != "", err
	}
	unmark := m.coreDNS().Edit(func(_ context.Context, live object.Object) (object.Object, error) {
		if live.Annotation(pendingKey) == since {
			live.Annotate(pendingKey, nil)
		}
		return live, nil
	})
	restart := engine.Change{Kind: "Deployment", Name: m.coreDNS().Path(), Summary: "restart"}
	steps := engine.Sequence{change, resource.When(pending, restart, func(ctx context.Context) error {
		if err := m.restartCoreDNS(ctx, since); err != nil {
			return err
		}
		return engine.Converge(ctx, unmark)
	})}
	return resource.Described(steps, func(change engine.Change) engine.Change {
		change.Restarts = []string{"coredns"}
		return change
	})
}

func (m *membership) restartCoreDNS(ctx context.Context, since string) error {
	r := m.cluster.deployment(metav1.NamespaceSystem, "coredns")
	deployment, err := get[appsv1.Deployment](ctx, r)
	if err != nil {
		return err
	}
	if deployment == nil || !servesThroughRollout(deployment) {
		engine.Warn(ctx, "CoreDNS of %s has no ready replica to spare, so it is not restarted; "+
			"its reload plugin takes up the change within two minutes", m.cluster.Name)
		return nil
	}
	restart := r.Edit(func(_ context.Context, live object.Object) (object.Object, error) {
		return live.AnnotatePods(restartKey, since), nil
	})
	return engine.Converge(ctx, engine.Sequence{restart, rolledOut(r, m.Timeout)})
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

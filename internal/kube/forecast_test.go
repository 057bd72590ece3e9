package kube

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func forecast(t *testing.T, c *cluster, drains ...Drain) Forecast {
	planned := func(node *corev1.Node) {
		for _, drain := range drains {
			if drain.Node == node.Name {
				node.Spec.Taints = drain.Taints
			}
		}
	}
	return must(c.ForecastDrains(t.Context(), drains, planned, false))
}

func TestLossesAreForeseenAndNeedConsent(t *testing.T) {
	pinned, cached := newPod("pinned", "a", "ReplicaSet", "w1", true), newPod("cached", "b", "ReplicaSet", "w1", true)
	pinned.Annotations = map[string]string{safeToEvict: "false"}
	cached.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	done := newPod("done", "c", "", "w1", false)
	done.Status.Phase = corev1.PodSucceeded
	c := newCluster(newNode("w1", true), newPod("bare", "d", "", "w1", true), newPod("far", "d", "", "w2", true), pinned, cached, done)
	for name, retries := range map[string]int32{"once": 0, "retried": 1} {
		pod := newPod(name, name, "Job", "w1", true)
		pod.OwnerReferences[0].APIVersion = "batch/v1"
		c.add(pod)
		c.add(&batchv1.Job{ObjectMeta: named(name), Spec: batchv1.JobSpec{BackoffLimit: &retries}})
	}

	found := forecast(t, c, Drain{Node: "w1"})
	wantList(t, found.Losses["w1"],
		"draining w1 deletes pod kube-system/bare, which no controller brings back",
		"draining w1 deletes pod kube-system/once, whose Job has no retry left",
		"draining w1 deletes pod kube-system/pinned, which is marked "+safeToEvict+": false")
	if found.EmptyDirs["w1"] != 1 || len(found.Losses) != 1 {
		t.Errorf("got %+v", found)
	}
	wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute}), "--allow-data-loss")
	wantList(t, c.evicted)
}

func TestStrandedReplacementsAreForeseen(t *testing.T) {
	const stall = "the replacements cannot be scheduled"
	evicting := Evicting([]string{"gpu:NoExecute", "other:NoSchedule"})
	for name, test := range map[string]struct {
		drains []Drain
		edit   func(*corev1.Pod)
		want   string
	}{
		"there is room":             {drains: []Drain{{Node: "w1"}, {Node: "w2"}}},
		"one node is tainted":       {drains: []Drain{{Node: "w1", Lasting: true, Taints: evicting}}},
		"both are":                  {drains: []Drain{{Node: "w1", Lasting: true, Taints: evicting}, {Node: "w2", Lasting: true, Taints: evicting}}, want: stall},
		"both leave":                {drains: []Drain{{Node: "w1", Lasting: true}, {Node: "w2", Lasting: true}}, want: stall},
		"two are tied to the node":  {[]Drain{{Node: "w1"}}, func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{"name": pod.Spec.NodeName} }, stall},
		"one is, which is in order": {[]Drain{{Node: "w2"}}, func(pod *corev1.Pod) { pod.Spec.NodeSelector = map[string]string{"name": pod.Spec.NodeName} }, ""},
		"the taint is tolerated": {
			[]Drain{{Node: "w1", Lasting: true, Taints: evicting}, {Node: "w2", Lasting: true, Taints: evicting}},
			func(pod *corev1.Pod) {
				pod.Spec.Tolerations = []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists}}
			}, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(newBudget("web", "web", 2, 3))
			for _, name := range []string{"w1", "w2"} {
				c.add(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": name}}})
			}
			for name, node := range map[string]string{"a": "w1", "b": "w1", "c": "w2"} {
				pod := newPod(name, "web", "ReplicaSet", node, true)
				if test.edit != nil {
					test.edit(pod)
				}
				c.add(pod)
			}
			got := strings.Join(forecast(t, c, test.drains...).Stalls, "\n")
			if (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestAStalledDrainNamesTheReplacement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		waiting := newPod("new", "web", "ReplicaSet", "", false)
		waiting.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable, Message: "Insufficient cpu"}}
		c := newCluster(newNode("w1", true), newBudget("web", "web", 1, 2), newPod("old", "web", "ReplicaSet", "w1", true), waiting)
		c.onEvict = func(string) error { return apierrors.NewTooManyRequests("no", 0) }
		wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute}), "pod kube-system/new cannot be scheduled: Insufficient cpu")
	})
}

func TestADrainForATaintSparesWhatToleratesItForGood(t *testing.T) {
	c := newCluster(newNode("w1", true))
	for name, seconds := range map[string]*int64{"stays": nil, "lingers": new(int64(60))} {
		pod := newPod(name, name, "ReplicaSet", "w1", true)
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "gpu", Operator: corev1.TolerationOpExists, TolerationSeconds: seconds}}
		c.add(pod)
	}
	wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute, Taints: Evicting([]string{"gpu:NoExecute"})}), "")
	wantList(t, c.evicted, "lingers")
}

package kube

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestOnlyOurCordonIsLifted(t *testing.T) {
	theirs := newNode("theirs", true)
	theirs.Spec.Unschedulable = true
	c := newCluster(newNode("ours", true), theirs)
	for _, name := range []string{"ours", "ours", "theirs", "gone"} {
		wantError(t, c.Cordon(t.Context(), name), "")
	}
	if ours := c.node(t, "ours"); !ours.Spec.Unschedulable || !CordonedByUs(ours) || CordonedByUs(c.node(t, "theirs")) {
		t.Error("the cordons are marked wrongly")
	}
	for _, name := range []string{"ours", "theirs", "gone"} {
		wantError(t, c.Uncordon(t.Context(), name), "")
	}
	if ours := c.node(t, "ours"); ours.Spec.Unschedulable || CordonedByUs(ours) || !c.node(t, "theirs").Spec.Unschedulable {
		t.Error("the wrong cordon was lifted")
	}
}

func TestDrainChoosesItsPods(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		static := newPod("static", "etcd", "", "w1", true)
		static.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "x"}
		c := newCluster(newNode("w1", true), static, &appsv1.DaemonSet{ObjectMeta: named("proxy")},
			newPod("daemon", "proxy", "DaemonSet", "w1", true), newPod("bare", "job", "", "w1", true),
			newPod("web", "web", "ReplicaSet", "w1", true), newPod("far", "web", "ReplicaSet", "w2", true))
		c.onEvict = func(name string) error {
			c.add(newPod(name+"-tolerates-cordon", "web", "ReplicaSet", "w1", true))
			return nil
		}
		wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute, AllowLoss: true}), "")
		wantList(t, slices.Sorted(slices.Values(c.evicted)), "bare", "web")
	})
}

func TestDrainRespectsBudgets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(newNode("w1", true), newPod("web", "web", "ReplicaSet", "w1", true), newBudget("keep", "web", 1, 2))
		allowed := time.Now().Add(90 * time.Second)
		c.onEvict = func(string) error {
			if time.Now().Before(allowed) {
				return apierrors.NewTooManyRequests("no", 10)
			}
			return nil
		}
		wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute, AllowLoss: true}),
			"pod kube-system/web is held by disruption budget kube-system/keep")
		wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute, AllowLoss: true}), "")
		if late := time.Since(allowed); late > 2*time.Second {
			t.Errorf("ended %s after the budget allowed", late)
		}
	})
}

func TestBudgetsAreBypassedOnlyOnRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(newNode("w1", true), newPod("db", "db", "StatefulSet", "w1", true), newBudget("never", "db", 1, 1),
			newPod("web", "web", "ReplicaSet", "w1", true), newBudget("soon", "web", 1, 2))
		allowed := time.Now().Add(70 * time.Second)
		c.onEvict = func(name string) error {
			if name == "db" || time.Now().Before(allowed) {
				return apierrors.NewTooManyRequests("no", 10)
			}
			return nil
		}
		wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute, AllowLoss: true}),
			"kube-system/never (--ignore-disruption-budgets would delete it)")
		wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute, PastBudgets: true, AllowLoss: true}), "")
		wantList(t, c.evicted, "web")

		c.add(newPod("db", "db", "StatefulSet", "w1", true))
		c.onEvict = func(string) error { return apierrors.NewBadRequest("a webhook says no") }
		wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute, PastBudgets: true, AllowLoss: true}), "a webhook says no")
	})
}

func TestABudgetThatLetsPodsGoSlowlyIsNotBypassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(newNode("w1", true), newBudget("slow", "web", 1, 5))
		for _, name := range []string{"a", "b", "c", "d"} {
			c.add(newPod(name, "web", "ReplicaSet", "w1", true))
		}
		var next time.Time
		c.onEvict = func(string) error {
			if time.Now().Before(next) {
				return apierrors.NewTooManyRequests("no", 10)
			}
			next = time.Now().Add(40 * time.Second)
			return nil
		}
		wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: 10 * time.Minute, PastBudgets: true, AllowLoss: true}), "")
		wantList(t, slices.Sorted(slices.Values(c.evicted)), "a", "b", "c", "d")
	})
}

func TestWhenAHeldPodIsDeleted(t *testing.T) {
	for _, test := range []struct {
		app           string
		timeout, want time.Duration
	}{
		{"web", 10 * time.Minute, time.Minute},
		{dnsLabelValue, 10 * time.Minute, time.Minute},
		{"web", time.Minute, 15 * time.Second},
		{"web", 30 * time.Second, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := dnsCluster("w2")
			c.add(newPod("held", test.app, "ReplicaSet", "w1", true))
			c.add(newBudget("never", test.app, 2, 2))
			c.onEvict = func(string) error { return apierrors.NewTooManyRequests("no", 10) }
			start := time.Now()
			wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: test.timeout, PastBudgets: true, AllowLoss: true}), "")
			if took := time.Since(start); took < test.want || took > test.want+5*time.Second {
				t.Errorf("%v: took %s", test, took)
			}
		})
	}
}

func TestDrainWaitsForTerminationOnlyOnLiveNodes(t *testing.T) {
	for want, ready := range map[string]bool{"pod kube-system/web on w1 is still terminating": true, "": false} {
		synctest.Test(t, func(t *testing.T) {
			pod := newPod("web", "web", "ReplicaSet", "w1", true)
			pod.DeletionTimestamp = new(metav1.Now())
			wantError(t, newCluster(newNode("w1", ready), pod).Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute, AllowLoss: true}), want)
		})
	}
}

func dnsPod(name, node string, ready bool) *corev1.Pod {
	return newPod(name, dnsLabelValue, "ReplicaSet", node, ready)
}

// dnsCluster has w1, w2 and cp1, and a ready DNS replica on each of nodes.
func dnsCluster(nodes ...string) *cluster {
	c := newCluster(newNode("w1", true), newNode("w2", true), newNode("cp1", true),
		&appsv1.ReplicaSet{ObjectMeta: named(dnsLabelValue), Spec: appsv1.ReplicaSetSpec{Replicas: new(int32(len(nodes)))}})
	for i, node := range nodes {
		c.add(dnsPod("dns-"+string(rune('a'+i)), node, true))
	}
	return c
}

func TestDrainKeepsOneDNSReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := dnsCluster("w1", "w1")
		c.add(dnsPod("starting", "w2", false))
		wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute, AllowLoss: true}),
			"no ready replica on another node: pod kube-system/starting on w2 is not ready")
		wantList(t, c.evicted, "dns-a")
		c.add(dnsPod("started", "w2", true))
		wantError(t, c.Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute, AllowLoss: true}), "")
		wantList(t, c.evicted, "dns-a", "dns-b")
	})
}

func TestConcurrentDrainsKeepOneDNSReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := dnsCluster("w1", "w2")
		errs := make(chan error)
		for _, node := range []string{"w1", "w2"} {
			go func() { errs <- c.Drain(t.Context(), Drain{Node: node, Timeout: time.Minute, AllowLoss: true}) }()
		}
		wantError(t, <-errs, "")
		wantError(t, <-errs, "cluster DNS has no replica on another node yet")
		if len(c.evicted) != 1 {
			t.Errorf("evicted %q", c.evicted)
		}
	})
}

func TestDrainGoesAheadWhenDNSCannotBeKept(t *testing.T) {
	for name, prepare := range map[string]func(t *testing.T) *cluster{
		"no other node": func(t *testing.T) *cluster {
			c := dnsCluster("w1", "w1")
			must(0, c.Cordon(t.Context(), "w2"))
			must(0, c.Cordon(t.Context(), "cp1"))
			return c
		},
		"the scheduler finds no room": func(*testing.T) *cluster {
			c, pending := dnsCluster("w1", "w1"), dnsPod("pending", "", false)
			pending.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Reason: corev1.PodReasonUnschedulable}}
			c.add(pending)
			return c
		},
		"one replica": func(*testing.T) *cluster {
			c := dnsCluster("w1")
			c.onEvict = func(string) error { c.add(dnsPod("new", "w2", true)); return nil }
			return c
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := prepare(t)
			err := c.Drain(t.Context(), Drain{Node: "w1", Timeout: time.Minute, AllowLoss: true})
			if left := must(c.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=w1"})); err != nil || len(left.Items) > 0 {
				t.Errorf("%s: error %v, %d pods left", name, err, len(left.Items))
			}
		})
	}
}

func TestBlockingBudgets(t *testing.T) {
	fresh := newBudget("fresh", "new", 0, 0)
	fresh.Generation, fresh.Spec.MaxUnavailable = 1, new(intstr.FromString("0%"))
	c := newCluster(
		newNode("w2", true),
		newBudget("all", "db", 2, 2), newPod("db-0", "db", "StatefulSet", "w1", true), newPod("db-1", "db", "StatefulSet", "w1", true),
		newBudget("slack", "web", 1, 2), newPod("web-0", "web", "ReplicaSet", "w1", true), newPod("web-1", "web", "ReplicaSet", "w2", false),
		newBudget("elsewhere", "far", 1, 1), newPod("far", "far", "ReplicaSet", "w2", true),
		newBudget("daemon", "proxy", 1, 1), newPod("proxy", "proxy", "DaemonSet", "w1", true),
		newBudget("one", "twice", 1, 3), newBudget("two", "twice", 1, 3), newPod("twice", "twice", "ReplicaSet", "w1", true),
		fresh, newPod("new", "new", "ReplicaSet", "w1", true),
	)
	wantList(t, forecast(t, c, Drain{Node: "w1"}).Stalls,
		"disruption budget kube-system/all can never let pod kube-system/db-0 on node w1 be evicted: it needs 2 healthy of 2; add a replica or relax the budget",
		"disruption budget kube-system/fresh can never let pod kube-system/new on node w1 be evicted: it needs 1 healthy of 1; add a replica or relax the budget",
		"disruption budgets kube-system/one and kube-system/two each cover pod kube-system/twice on node w1, "+
			"and Kubernetes evicts no pod that has more than one; narrow their selectors",
	)
}

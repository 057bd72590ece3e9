package kube

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// caller is a ready pod with a token.
func caller(name, app, controller string) *corev1.Pod {
	pod := newPod(name, app, controller, "w1", true)
	pod.CreationTimestamp = metav1.Now()
	for i := range pod.OwnerReferences {
		pod.OwnerReferences[i].UID = types.UID(app)
	}
	pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{}}},
	}}}}
	return pod
}

func namesOf(pods []corev1.Pod) (names []string) {
	for _, pod := range pods {
		names = append(names, pod.Name)
	}
	return names
}

// restartNow leaves out the pods that are made from now on.
func restartNow() Restart {
	spec := Restart{Drain: Drain{Timeout: 2 * time.Minute}, Before: time.Now()}
	time.Sleep(time.Second)
	return spec
}

// replacing gives each evicted pod a successor that is ready after a while. It returns the most that were starting at once.
func (c *cluster) replacing(t *testing.T, controller string, start time.Duration) (most func() int) {
	starting, peak := 0, 0
	c.onEvict = func(name string) error {
		next := caller(name+"-next", "web", controller)
		next.Status.Conditions[0].Status = corev1.ConditionFalse
		c.add(next)
		starting++
		peak = max(peak, starting)
		time.AfterFunc(start, func() {
			c.mu.Lock()
			starting--
			c.mu.Unlock()
			next.Status.Conditions[0].Status = corev1.ConditionTrue
			must(c.CoreV1().Pods(system).Update(t.Context(), next, metav1.UpdateOptions{}))
		})
		return nil
	}
	return func() int { return peak }
}

func TestWhatARestartWouldMeet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pending, done, task, marked := caller("pending", "web", "ReplicaSet"), caller("done", "web", "ReplicaSet"),
			caller("task", "task", "Workflow"), caller("marked", "web", "ReplicaSet")
		pending.Spec.NodeName, done.Status.Phase, task.Spec.RestartPolicy = "", corev1.PodSucceeded, corev1.RestartPolicyNever
		marked.Annotations = map[string]string{safeToEvict: "false"}
		c := newCluster(pending, done, task, marked, caller("bare", "bare", ""), caller("db", "db", "StatefulSet"),
			newPod("no-token", "quiet", "ReplicaSet", "w1", true), newBudget("never", "db", 1, 1), newBudget("idle", "quiet", 1, 1))
		spec := restartNow()
		c.add(caller("newer", "web", "ReplicaSet"))

		found := must(c.ForecastRestart(t.Context(), spec))
		wantList(t, namesOf(found.Pods), "bare", "db", "marked", "task")
		wantList(t, found.Losses, "the rotation deletes pod kube-system/bare, which no controller brings back",
			"the rotation deletes pod kube-system/marked, which is marked "+safeToEvict+": false")
		if len(found.Stalls) != 1 || !strings.Contains(found.Stalls[0], "kube-system/never") {
			t.Errorf("the stalls are %q", found.Stalls)
		}
		wantError(t, c.RestartPods(t.Context(), spec), "--allow-data-loss")
		wantList(t, c.evicted)

		spec.Spare = true
		found = must(c.ForecastRestart(t.Context(), spec))
		wantList(t, namesOf(found.Pods), "db")
		wantList(t, namesOf(found.Spared), "bare", "marked", "task")
		wantList(t, found.Losses)
	})
}

func TestAWorkloadRecoversBeforeItsNextPodGoes(t *testing.T) {
	for controller, width := range map[string]int{"ReplicaSet": 1, "DaemonSet": 2} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(caller("a", "web", controller), caller("b", "web", controller), caller("c", "web", controller))
			most, spec := c.replacing(t, controller, 50*time.Second), restartNow()
			spec.Daemons = 2
			for range 2 { // the second run finds only new pods
				wantError(t, c.RestartPods(t.Context(), spec), "")
				wantList(t, c.evicted, "a", "b", "c")
			}
			if most() != width {
				t.Errorf("%d pods of a %s were down at once", most(), controller)
			}
		})
	}
}

func TestARestartStopsAtAPodThatDoesNotComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(caller("a", "web", "ReplicaSet"), caller("b", "web", "ReplicaSet"))
		c.replacing(t, "ReplicaSet", time.Hour)
		spec := restartNow()
		wantError(t, c.RestartPods(t.Context(), spec), "kube-system/a-next")
		wantList(t, c.evicted, "a")

		// To run the command again must not cost the last pod that serves.
		wantError(t, c.RestartPods(t.Context(), spec), "kube-system/a-next")
		wantList(t, c.evicted, "a")
	})
}

func TestAWorkloadThatWasNotWholeDoesNotHoldUpARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broken := caller("a", "web", "ReplicaSet")
		broken.Status.Conditions[0].Status = corev1.ConditionFalse
		c := newCluster(broken)
		c.replacing(t, "ReplicaSet", time.Hour)
		wantError(t, c.RestartPods(t.Context(), restartNow()), "")
		wantList(t, c.evicted, "a")
	})
}

func TestARestartRespectsBudgets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(caller("db", "db", "StatefulSet"), newBudget("keep", "db", 1, 1))
		c.onEvict = func(string) error { return apierrors.NewTooManyRequests("no", 10) }
		spec := restartNow()
		left := func() []string { return namesOf(must(c.ForecastRestart(t.Context(), spec)).Pods) }
		wantError(t, c.RestartPods(t.Context(), spec), "held by disruption budget kube-system/keep")
		wantList(t, left(), "db")
		spec.PastBudgets = true
		wantError(t, c.RestartPods(t.Context(), spec), "")
		wantList(t, left())
	})
}

func TestPodsThatNothingBringsBackGoWithConsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(caller("one", "bare", ""), caller("two", "bare", ""))
		spec, start := restartNow(), time.Now()
		spec.AllowLoss = true
		wantError(t, c.RestartPods(t.Context(), spec), "")
		wantList(t, slices.Sorted(slices.Values(c.evicted)), "one", "two")
		if took := time.Since(start); took >= settleTime {
			t.Errorf("it waited %s for pods that nobody makes", took)
		}
	})
}

func TestAJobThatCannotLoseAllItsPodsIsALoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster()
		for _, name := range []string{"a", "b", "c"} {
			pod := caller(name, "batch", "Job")
			pod.OwnerReferences[0].APIVersion, pod.OwnerReferences[0].Name = "batch/v1", "batch"
			c.add(pod)
		}
		c.add(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: system, Name: "batch"}, Spec: batchv1.JobSpec{BackoffLimit: new(int32(2))}})
		wantList(t, must(c.ForecastRestart(t.Context(), restartNow())).Losses,
			"the rotation deletes pod kube-system/c, whose Job has no retry left")
	})
}

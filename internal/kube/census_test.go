package kube

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

func TestPodsThatWereReadyMustBeReadyAgain(t *testing.T) {
	owned := func(name, kind, node string, ready bool) *corev1.Pod {
		pod := newPod(name, kind, kind, node, ready)
		pod.OwnerReferences[0].UID = types.UID(kind)
		return pod
	}
	web := func(name, node string, ready bool) *corev1.Pod { return owned(name, "ReplicaSet", node, ready) }
	agent := func(name, node string, ready bool) *corev1.Pod { return owned(name, "DaemonSet", node, ready) }
	job, rejected := owned("job", "Job", "w1", true), web("a", "w1", false)
	job.Spec.RestartPolicy = corev1.RestartPolicyNever
	rejected.Status.Phase, rejected.Status.Reason = corev1.PodFailed, "OutOfcpu"
	rejectedAgent := agent("x", "w1", false)
	rejectedAgent.Status.Phase = corev1.PodFailed
	before := []runtime.Object{web("a", "w1", true), web("b", "w2", true), web("sick", "w1", false), agent("x", "w1", true), job}

	for name, test := range map[string]struct {
		after []runtime.Object
		want  string
	}{
		"as they were":         {before, ""},
		"all deleted":          {nil, ""},
		"not ready":            {[]runtime.Object{web("a", "w1", false)}, "pod kube-system/a on w1 is not ready"},
		"rejected":             {[]runtime.Object{rejected, web("b", "w2", true), web("c", "w2", true)}, "has ended: OutOfcpu"},
		"moved":                {[]runtime.Object{web("b", "w2", true), web("c", "w2", true), web("sick", "w2", false)}, ""},
		"moved, and not ready": {[]runtime.Object{web("b", "w2", true), web("c", "w2", false)}, "in place of a, pod kube-system/c"},
		"scaled down":          {[]runtime.Object{web("b", "w2", true)}, ""},
		"a new agent":          {[]runtime.Object{agent("y", "w1", false), agent("z", "w2", true)}, "in place of x, pod kube-system/y"},
		"a rejected agent":     {[]runtime.Object{rejectedAgent}, "in place of x"},
		"another node's agent": {[]runtime.Object{agent("y", "w1", true), agent("z", "w2", false)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ready := must(newCluster(before...).ReadyPods(t.Context(), "w1"))
				wantList(t, []string{fmt.Sprint(len(ready), ready[0].Name, ready[0].Peers)}, "2a2")
				wantError(t, newCluster(test.after...).AwaitReadyAgain(t.Context(), "w1", ready, time.Minute), test.want)
			})
		})
	}
}

package kube

import (
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestANodeThatLacksItsNetworkIsWaitedFor(t *testing.T) {
	for message, want := range map[string]string{
		"container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady": "pod kube-system/a on w1 is in ImagePullBackOff",
		"container runtime is down": "",
	} {
		synctest.Test(t, func(t *testing.T) {
			set := &appsv1.DaemonSet{ObjectMeta: named("agent"), Spec: appsv1.DaemonSetSpec{Selector: selecting("agent")}}
			set.Status = appsv1.DaemonSetStatus{DesiredNumberScheduled: 1, UpdatedNumberScheduled: 1}
			pod, node := newPod("a", "agent", "DaemonSet", "w1", false), newNode("w1", false)
			pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}}}
			node.Status.Conditions[0].Message = message
			wantError(t, newCluster(set, pod, node).AwaitNetworkAgents(t.Context(), system, "agent", time.Minute), want)
		})
	}
}

package kube

import (
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func newLease(namespace, name string) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("cp1"), RenewTime: new(metav1.NowMicro())},
	}
}

func TestAwaitNodeHeartbeat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now := time.Now()
		c := newCluster(newNode("up", true), newLease(corev1.NamespaceNodeLease, "up"), newNode("sick", false), newLease(corev1.NamespaceNodeLease, "sick"))
		wantError(t, c.AwaitNodeHeartbeat(t.Context(), "up", now.Add(-time.Second), time.Minute), "")
		wantError(t, c.AwaitNodeHeartbeat(t.Context(), "up", now.Add(time.Second), time.Minute), "no heartbeat since")
		wantError(t, c.AwaitNodeHeartbeat(t.Context(), "sick", now.Add(-time.Second), time.Minute), "node sick is not Ready")
	})
}

func TestHeartbeatInAClusterWithNoPodNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const noNetwork = "container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady"
		bare, sick, before := newNode("bare", false), newNode("sick", false), time.Now().Add(-time.Second)
		bare.Status.Conditions[0].Message, sick.Status.Conditions[0].Message = noNetwork, "[PLEG is not healthy, "+noNetwork+"]"
		c := newCluster(bare, newLease(corev1.NamespaceNodeLease, "bare"), sick, newLease(corev1.NamespaceNodeLease, "sick"))
		wantError(t, c.AwaitNodeHeartbeat(t.Context(), "bare", before, time.Minute), "")
		wantError(t, c.AwaitNodeHeartbeat(t.Context(), "sick", before, time.Minute), "PLEG")
		c.add(newNode("up", true))
		wantError(t, c.AwaitNodeHeartbeat(t.Context(), "bare", before, time.Minute), "node bare is not Ready")
	})
}

func TestAwaitLeadersNeedsBothToRenew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(newLease(system, "kube-scheduler"), newLease(system, "kube-controller-manager"))
		renewSoon := func(name string) {
			time.AfterFunc(2*time.Second, func() {
				must(c.CoordinationV1().Leases(system).Update(t.Context(), newLease(system, name), metav1.UpdateOptions{}))
			})
		}
		renewSoon("kube-controller-manager")
		wantError(t, c.AwaitLeaders(t.Context(), time.Minute), "no kube-scheduler has renewed")
		renewSoon("kube-controller-manager")
		renewSoon("kube-scheduler")
		wantError(t, c.AwaitLeaders(t.Context(), time.Minute), "")
	})
}

func TestALeaderThatEndsAtOnceDoesNotCount(t *testing.T) {
	for led, want := range map[time.Duration]string{2 * time.Second: "has stayed up as the leader", time.Minute: ""} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(newLease(system, "kube-controller-manager"))
			time.AfterFunc(2*time.Second, func() {
				lease := newLease(system, "kube-controller-manager")
				lease.Spec.AcquireTime = new(metav1.NewMicroTime(time.Now().Add(-led)))
				must(c.CoordinationV1().Leases(system).Update(t.Context(), lease, metav1.UpdateOptions{}))
			})
			wantError(t, c.AwaitLeases(t.Context(), time.Minute, "kube-controller-manager"), want)
		})
	}
}

func TestAwaitDeployment(t *testing.T) {
	for want, status := range map[string]appsv1.DeploymentStatus{
		"":                          {ObservedGeneration: 2, Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1},
		"has not seen generation 2": {ObservedGeneration: 1, Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1},
		"on w1 is in ErrImagePull":  {ObservedGeneration: 2, Replicas: 2, UpdatedReplicas: 1, AvailableReplicas: 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			deployment := &appsv1.Deployment{ObjectMeta: named("web"), Spec: appsv1.DeploymentSpec{Selector: selecting("web")}, Status: status}
			deployment.Generation = 2
			pod := newPod("web", "web", "ReplicaSet", "w1", false)
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}}}
			c := newCluster(deployment, pod)
			wantError(t, c.AwaitDeployment(t.Context(), system, "web", time.Minute), want)
			wantError(t, c.AwaitDeployment(t.Context(), system, "absent", time.Minute), "")
		})
	}
}

func TestAwaitDaemonSet(t *testing.T) {
	for _, c := range []struct {
		otherNodeReady, podReady bool
		podGeneration            string
		maxUnavailable           int32
		want                     string
	}{
		{false, true, "2", 1, ""},
		{true, true, "2", 1, "pod kube-system/b on w2 is not ready"},
		{false, false, "2", 1, "pod kube-system/a on w1 is not ready"},
		{false, true, "1", 2, "1 are up to date"},
		{false, true, "1", 1, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			set := &appsv1.DaemonSet{ObjectMeta: named("proxy"), Spec: appsv1.DaemonSetSpec{Selector: selecting("proxy")}}
			set.Annotations = map[string]string{appsv1.DeprecatedTemplateGeneration: "2"}
			set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromInt32(c.maxUnavailable))}
			set.Status = appsv1.DaemonSetStatus{DesiredNumberScheduled: 2, UpdatedNumberScheduled: 1, NumberAvailable: 1}
			pod := newPod("a", "proxy", "DaemonSet", "w1", c.podReady)
			pod.Labels[templateGenerationLabel] = c.podGeneration
			api := newCluster(set, pod, newPod("b", "proxy", "DaemonSet", "w2", false), newNode("w1", true), newNode("w2", c.otherNodeReady))
			wantError(t, api.AwaitDaemonSet(t.Context(), system, "proxy", time.Minute), c.want)
		})
	}
}

func TestANodeThatLacksItsNetworkIsWaitedFor(t *testing.T) {
	for message, want := range map[string]string{
		"container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady": "pod kube-system/a on w1 is in ImagePullBackOff",
		"container runtime is down": "",
	} {
		synctest.Test(t, func(t *testing.T) {
			set := &appsv1.DaemonSet{ObjectMeta: named("agent"), Spec: appsv1.DaemonSetSpec{Selector: selecting("agent")}}
			set.Status = appsv1.DaemonSetStatus{DesiredNumberScheduled: 1, UpdatedNumberScheduled: 1}
			pod, node := newPod("a", "agent", "DaemonSet", "w1", false), newNode("w1", false)
			pod.Status.InitContainerStatuses = []corev1.ContainerStatus{
				{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}},
			}
			node.Status.Conditions[0].Message = message
			wantError(t, newCluster(set, pod, node).AwaitNetworkAgents(t.Context(), system, "agent", time.Minute), want)
		})
	}
}

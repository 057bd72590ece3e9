package kubelet

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"installer/internal/host/hosttest"
	"installer/internal/kube"
)

func TestLessRoomThanThePodsNeedTakesADrain(t *testing.T) {
	list := func(pods, cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{
			"pods": resource.MustParse(pods), "cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory),
		}
	}
	rollout := Rollout{
		Drained: func(context.Context, func(context.Context) error) error { return nil },
		Load: func(context.Context) (kube.Load, error) {
			return kube.Load{
				Capacity: list("110", "4", "8Gi"), Requested: list("40", "3", "6Gi"), Staying: list("3", "500m", "1Gi"),
			}, nil
		},
	}
	for config, want := range map[string]bool{
		"maxPods: 40":            false,
		"maxPods: 39":            true,
		"podsPerCore: 10":        false,
		"podsPerCore: 9":         true,
		"kubeReserved: {cpu: 1}": false,
		"{kubeReserved: {cpu: 1}, systemReserved: {cpu: 1m}}": true,
		`reservedSystemCPUs: "0,2"`:                           true,
		"systemReserved: {memory: 2Gi}":                       true,
		"evictionHard: {memory.available: 25%}":               false,
		"evictionHard: {memory.available: 2049Mi}":            true,
	} {
		if overcommits, err := newTransition(config, "{}").overcommits(t.Context(), rollout); err != nil || overcommits != want {
			t.Errorf("%s: got %v, %v", config, overcommits, err)
		}
	}
	_, err := newTransition("maxPods: 2", "{}").overcommits(t.Context(), rollout)
	hosttest.WantError(t, err, "(pods: 2) for the pods that cannot leave it, which need 3")

	rollout.Drained = nil
	_, err = newTransition("maxPods: 39", "{}").overcommits(t.Context(), rollout)
	hosttest.WantError(t, err, "which need 40")
}

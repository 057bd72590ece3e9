package federation

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"installer/internal/engine"
	"installer/internal/resource"
)

// crashLimit is how many restarts of one container end a wait for it.
const crashLimit = 3

// annotatePods sets an annotation in a Deployment's template, which replaces its pods if the value is new.
func annotatePods(deployment *unstructured.Unstructured, key, value string) error {
	return unstructured.SetNestedField(deployment.Object, value, "spec", "template", "metadata", "annotations", key)
}

// rolledOut is the action that waits until a Deployment runs only its current template.
func rolledOut(r ref, timeout time.Duration) engine.Action {
	firstSeen := map[string]int32{}
	return resource.Until("Deployment "+r.path(), timeout, func(ctx context.Context) error {
		deployment, err := need[appsv1.Deployment](ctx, r)
		if err != nil {
			return err
		}
		status, wanted := deployment.Status, ptr.Deref(deployment.Spec.Replicas, 1)
		if status.ObservedGeneration >= deployment.Generation && status.UpdatedReplicas == wanted &&
			status.Replicas == wanted && status.AvailableReplicas == wanted {
			return nil
		}
		return holdUp(ctx, r, deployment, firstSeen)
	})
}

// holdUp says why a rollout is unfinished. firstSeen keeps each container's restarts from before the wait.
func holdUp(ctx context.Context, r ref, deployment *appsv1.Deployment, firstSeen map[string]int32) error {
	pods, err := list[corev1.Pod](ctx, r.api.core("Pod", r.namespace, ""), deployment.Spec.Selector.MatchLabels)
	if err != nil {
		return err
	}
	reason := errors.New("its pods are not all new and ready yet")
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			reason = errors.New(condition.Message)
		}
	}
	for _, pod := range pods {
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
				reason = fmt.Errorf("pod %s has no node: %s", pod.Name, condition.Message)
			}
		}
		for _, container := range pod.Status.ContainerStatuses {
			key := pod.Name + "/" + container.Name
			if _, seen := firstSeen[key]; !seen {
				firstSeen[key] = container.RestartCount
			}
			// The log is not quoted: it may quote the provider's configuration.
			if container.RestartCount >= firstSeen[key]+crashLimit {
				return engine.Final(fmt.Errorf("%s keeps exiting; see `kubectl --context %s -n %s logs %s -c %s`", key, r.api.name, r.namespace, pod.Name, container.Name))
			}
			if waiting := container.State.Waiting; waiting != nil {
				reason = fmt.Errorf("%s: %s", key, strings.TrimSpace(waiting.Reason+" "+waiting.Message))
			}
		}
	}
	return reason
}

package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/engine"
)

// longestProbePeriod is that of the slowest readiness probe which is waited for, in seconds.
const longestProbePeriod = 60

var readinessCount = regexp.MustCompile(
	`(?m)^prober_probe_total\{container="([^"]*)".*,pod_uid="([^"]*)",probe_type="Readiness",result="successful"\} (\S+)$`)

// AwaitProbed waits until the cluster's view of a node's pods is from after this call. A pod stays Ready there while
// a restarted kubelet has yet to look at it, and until several of its probes have failed. So the kubelet must have
// taken up its pods, and each that was ready before and is still there must pass a readiness probe.
func (c *Client) AwaitProbed(ctx context.Context, node string, before []ReadyPod, timeout time.Duration) error {
	var first map[string]string
	return engine.Await(ctx, "the node's pods to be probed", timeout, func(ctx context.Context) error {
		if first == nil {
			metrics, err := c.kubeletMetrics(ctx, node, "metrics")
			if err == nil && !strings.Contains(metrics, "\nkubelet_desired_pods{") { // its first housekeeping sets that
				err = errors.New("the kubelet has not taken up its pods yet")
			}
			if err != nil {
				return err
			}
		}
		passed, err := c.passedProbes(ctx, node)
		if err != nil {
			return err
		} else if first == nil {
			first = passed
		}
		pods, err := c.podsOn(ctx, node)
		for _, pod := range pods {
			if !slices.ContainsFunc(before, func(one ReadyPod) bool { return one.is(pod) }) || finished(pod) {
				continue
			}
			uid := cmp.Or(pod.Annotations[corev1.MirrorPodAnnotationKey], string(pod.UID))
			for _, container := range pod.Spec.Containers {
				probe, key := container.ReadinessProbe, uid+"/"+container.Name
				if probe != nil && probe.PeriodSeconds <= longestProbePeriod && passed[key] == first[key] {
					return fmt.Errorf("pod %s has not passed the readiness probe of %s", podName(pod), container.Name)
				}
			}
		}
		return err
	})
}

// passedProbes returns the kubelet's count of successful readiness probes, by pod UID and container.
func (c *Client) passedProbes(ctx context.Context, node string) (map[string]string, error) {
	metrics, err := c.kubeletMetrics(ctx, node, "metrics/probes")
	counts := map[string]string{}
	for _, match := range readinessCount.FindAllStringSubmatch(metrics, -1) {
		counts[match[2]+"/"+match[1]] = match[3]
	}
	return counts, err
}

func (c *Client) kubeletMetrics(ctx context.Context, node, path string) (string, error) {
	text, err := c.CoreV1().RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").Suffix(path).DoRaw(ctx)
	return "\n" + string(text), err
}

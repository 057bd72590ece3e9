package kube

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"installer/internal/engine"
)

const (
	// untriedAnnotation is on a Node from its join until the pod network has passed its trial, so that a rerun repeats it.
	untriedAnnotation = "installer/network-untried"
	trialLabel        = "installer/trial"
	// trialSeconds ends a pod that a killed run leaves. It outlasts all the waits of a trial.
	trialSeconds = 1800
)

// ErrPodRefused means that the cluster's own rules, or a node that is full, keep a trial pod from running.
var ErrPodRefused = errors.New("the cluster does not admit the pod")

// Untried reports whether the pod network has yet to be tried since the node joined.
func Untried(node *corev1.Node) bool {
	return node != nil && metav1.HasAnnotation(node.ObjectMeta, untriedAnnotation)
}

// SetUntried sets what Untried reports.
func (c *Client) SetUntried(ctx context.Context, name string, untried bool) error {
	return c.editNode(ctx, name, func(node *corev1.Node) (bool, error) {
		differs := Untried(node) != untried
		if delete(node.Annotations, untriedAnnotation); untried {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, untriedAnnotation, "true")
		}
		return differs, nil
	})
}

// trialPod meets the restricted Pod Security standard, and needs neither the scheduler nor room on the node.
func trialPod(node, image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: metav1.NamespaceSystem, Name: "installer-trial-" + strings.ToLower(rand.Text()[:8]),
			Labels: map[string]string{trialLabel: "network"},
		},
		Spec: corev1.PodSpec{
			NodeName: node, Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			RestartPolicy:         corev1.RestartPolicyNever,
			ActiveDeadlineSeconds: new(int64(trialSeconds)), TerminationGracePeriodSeconds: new(int64(0)),
			AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(65535)),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{
				Name: "pause", Image: image, ImagePullPolicy: corev1.PullIfNotPresent,
				SecurityContext: &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				},
			}},
		},
	}
}

// StartTrialPod runs a pause image on a node, and returns the container's ID and the pod's addresses.
func (c *Client) StartTrialPod(
	ctx context.Context, node, image string, timeout time.Duration,
) (container string, addresses []netip.Addr, err error) {
	wanted, pods := trialPod(node, image), c.CoreV1().Pods(metav1.NamespaceSystem)
	err = engine.AwaitBriskly(ctx, "a pod to start", timeout, func(ctx context.Context) error {
		pod, err := pods.Get(ctx, wanted.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			pod, err = pods.Create(ctx, wanted, metav1.CreateOptions{})
		}
		denied := apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)
		switch {
		case denied && !strings.Contains(err.Error(), "service account"): // a new cluster has yet to make that
			return engine.Final(fmt.Errorf("%w: %w", ErrPodRefused, err))
		case err != nil:
			return err
		case strings.HasPrefix(pod.Status.Reason, "OutOf"):
			return engine.Final(fmt.Errorf("%w: %s", ErrPodRefused, pod.Status.Message))
		case finished(*pod):
			reason := strings.TrimSpace(pod.Status.Reason + " " + pod.Status.Message)
			return engine.Final(fmt.Errorf("pod %s has ended: %s", podName(*pod), reason))
		}
		if container, addresses = runningAt(pod); container == "" || len(addresses) == 0 {
			return errors.New(podState(*pod))
		}
		return nil
	})
	if err != nil && !errors.Is(err, ErrPodRefused) {
		err = fmt.Errorf("%w%s", err, c.lastWarning(ctx, wanted))
	}
	return container, addresses, err
}

func runningAt(pod *corev1.Pod) (container string, addresses []netip.Addr) {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == "pause" && status.State.Running != nil {
			_, container, _ = strings.Cut(status.ContainerID, "://")
		}
	}
	for _, reported := range pod.Status.PodIPs {
		if ip, err := netip.ParseAddr(reported.IP); err == nil {
			addresses = append(addresses, ip)
		}
	}
	return container, addresses
}

// lastWarning returns a line to add to an error, or nothing. Only an event says why a pod got no network.
func (c *Client) lastWarning(ctx context.Context, pod *corev1.Pod) string {
	warnings := metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.name=" + pod.Name}
	events, err := c.CoreV1().Events(pod.Namespace).List(ctx, warnings)
	if err != nil || len(events.Items) == 0 {
		return ""
	}
	return "\n" + events.Items[len(events.Items)-1].Message
}

// DeleteTrialPods deletes this run's, and those that an earlier one has left.
func (c *Client) DeleteTrialPods(ctx context.Context) error {
	ours := metav1.ListOptions{LabelSelector: trialLabel}
	return c.CoreV1().Pods(metav1.NamespaceSystem).DeleteCollection(ctx, metav1.DeleteOptions{}, ours)
}

// TrialPolicy returns the name of a NetworkPolicy that restricts the trial pods, or nothing.
func (c *Client) TrialPolicy(ctx context.Context) (string, error) {
	policies, err := c.NetworkingV1().NetworkPolicies(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
	if err != nil {
		return "", err
	}
	for _, policy := range policies.Items {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err == nil && selector.Matches(labels.Set(trialPod("", "").Labels)) {
			return policy.Namespace + "/" + policy.Name, nil
		}
	}
	return "", nil
}

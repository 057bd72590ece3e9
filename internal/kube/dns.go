package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"installer/internal/engine"
)

const (
	dnsLabel, dnsLabelValue = "k8s-app", "kube-dns"
	// placementTimeout outlasts the taints that linger on a node which has just come back.
	placementTimeout = 15 * time.Second
)

// dnsMove is how far a drain has got with cluster DNS.
type dnsMove struct {
	served        bool // the node had a ready replica
	done          bool
	unplacedSince time.Time
}

func isDNS(pod corev1.Pod) bool {
	return pod.Namespace == metav1.NamespaceSystem && pod.Labels[dnsLabel] == dnsLabelValue
}

func (c *Client) dnsPods(ctx context.Context) ([]corev1.Pod, error) {
	return c.podsOf(ctx, metav1.NamespaceSystem, metav1.SetAsLabelSelector(labels.Set{dnsLabel: dnsLabelValue}))
}

// DNSService returns the Service of cluster DNS, which Kubespray calls coredns.
func (c *Client) DNSService(ctx context.Context) (*corev1.Service, error) {
	services := c.CoreV1().Services(metav1.NamespaceSystem)
	service, err := services.Get(ctx, dnsLabelValue, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return services.Get(ctx, "coredns", metav1.GetOptions{})
	}
	return service, err
}

// DNSIsDown reports whether cluster DNS has pods on nodes, and none of them is ready.
func (c *Client) DNSIsDown(ctx context.Context) (bool, error) {
	pods, err := c.dnsPods(ctx)
	if err != nil {
		return false, fmt.Errorf("listing the pods of cluster DNS: %w", err)
	}
	placed := slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName != "" })
	return placed && !slices.ContainsFunc(pods, serving), nil
}

// moveDNS stands in for the budget that cluster DNS lacks: it evicts one replica at a time, and never the last
// ready one while another may yet start elsewhere. It returns nil when the rest of the drain may go ahead.
func (d *draining) moveDNS(ctx context.Context) error {
	d.dnsLock.Lock()
	defer d.dnsLock.Unlock()
	pods, err := d.dnsPods(ctx)
	if err != nil {
		return err
	}
	var here, starting []corev1.Pod
	readyElsewhere := false
	for _, pod := range pods {
		switch {
		case pod.DeletionTimestamp != nil || finished(pod):
		case d.leaving[pod.UID]:
			here = append(here, pod)
		case serving(pod):
			readyElsewhere = true
		default:
			starting = append(starting, pod)
		}
	}
	d.dns.served = d.dns.served || slices.ContainsFunc(here, serving)
	if !d.dns.served || readyElsewhere && len(here) == 0 {
		d.dns.done = true
		return nil
	}

	if !readyElsewhere {
		room, err := d.roomForDNS(ctx, starting)
		if err != nil {
			return err
		}
		if !room {
			engine.Warn(ctx, "no other node can run cluster DNS, so it is down while %s is drained", d.node)
			d.dns.done = true
			return nil
		}
		if wait, err := d.mustWaitForDNS(ctx, here); err != nil {
			return err
		} else if wait && len(starting) > 0 {
			return fmt.Errorf("cluster DNS has no ready replica on another node: %s", podState(starting[0]))
		} else if wait {
			return errors.New("cluster DNS has no replica on another node yet")
		}
	}

	next := here[max(0, slices.IndexFunc(here, notServing))]
	if err := d.evict(ctx, next); err != nil {
		return err
	}
	return fmt.Errorf("moving cluster DNS pod %s", podName(next))
}

// mustWaitForDNS reports whether evicting would take the last replica when a replacement is on its way.
// An only replica has to go before one is made.
func (d *draining) mustWaitForDNS(ctx context.Context, here []corev1.Pod) (bool, error) {
	if len(here) != 1 {
		return len(here) == 0, nil
	}
	owner := metav1.GetControllerOf(&here[0])
	if owner == nil || owner.Kind != "ReplicaSet" {
		// Nothing is known to replace it, so there will be nothing to wait for.
		d.dns.served = false
		return false, nil
	}
	set, err := d.AppsV1().ReplicaSets(metav1.NamespaceSystem).Get(ctx, owner.Name, metav1.GetOptions{})
	if err != nil {
		return false, IgnoreNotFound(err)
	}
	return ptr.Deref(set.Spec.Replicas, 1) > 1, nil
}

// roomForDNS reports whether another node can take a replica. Where one looks able to, the scheduler has the last word.
func (d *draining) roomForDNS(ctx context.Context, starting []corev1.Pod) (bool, error) {
	switch {
	case len(starting) == 0 || slices.ContainsFunc(starting, func(pod corev1.Pod) bool { return !unschedulable(pod) }):
		d.dns.unplacedSince = time.Time{}
	case d.dns.unplacedSince.IsZero():
		d.dns.unplacedSince = time.Now()
	case time.Since(d.dns.unplacedSince) > placementTimeout:
		return false, nil
	}
	nodes, err := d.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool {
		return node.Name != d.node && Ready(&node) && !node.Spec.Unschedulable
	}), nil
}

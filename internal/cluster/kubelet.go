package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"time"

	"installer/internal/component/kubelet"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
)

// lookPatience is how long a look at a kubelet waits for one that is starting.
const lookPatience = 5 * time.Second

// KubeletFault says why a member's kubelet is not healthy: it must have stayed up, and the API server must reach it.
// It changes nothing. With no API, only the first can be told.
func (c *Cluster) KubeletFault(ctx context.Context, h *host.Host, withAPI bool) error {
	if err := kubelet.AwaitSteady(ctx, h, lookPatience); err != nil || !withAPI {
		return err
	}
	client, err := c.API(ctx)
	if err != nil {
		return err
	}
	return reachKubelet(ctx, client, h)
}

// reachKubelet excuses a Node that has no address until its cloud controller has seen it.
func reachKubelet(ctx context.Context, client *kube.Client, h *host.Host) error {
	failure := client.ReachKubelet(ctx, h.Name)
	if failure != nil {
		if node, err := client.Node(ctx, h.Name); err == nil && !Describe(node).InternalAddress.IsValid() {
			return nil
		}
	}
	return failure
}

// AwaitKubelet waits until KubeletFault finds nothing. Meanwhile it approves the node's serving certificate,
// without which a kubelet that asks for one cannot be reached.
func (c *Cluster) AwaitKubelet(ctx context.Context, h *host.Host) error {
	if err := kubelet.AwaitSteady(ctx, h, 2*time.Minute); err != nil {
		return err
	}
	return engine.Await(ctx, "the kubelet to serve the cluster", time.Minute, func(ctx context.Context) error {
		fault := c.KubeletFault(ctx, h, true)
		if fault == nil || errors.Is(fault, kubelet.ErrKeepsExiting) {
			return engine.Final(fault)
		}
		return errors.Join(fault, c.approveServing(ctx, h))
	})
}

// ReachesKubelet reports, as an error, that a control plane's own API server cannot reach the kubelet beside it.
func ReachesKubelet(ctx context.Context, h *host.Host) error {
	client, err := APIOf(ctx, h)
	if err != nil {
		return err
	}
	defer client.Close()
	return reachKubelet(ctx, client, h)
}

// AsksForCertificate reports whether a node's kubelet has the cluster sign its serving certificate. If not, a request
// in its name is left over from an earlier setting, and Kubernetes deletes it within a day.
func (c *Cluster) AsksForCertificate(node inventory.Node, live *Live) bool {
	const key = "serverTLSBootstrap"
	setting := c.Inventory.KubeletSetting(node, key)
	return setting == "true" || setting == "" && live != nil && live.Kubelet[key] == true
}

// ServingCertificate approves a node's requests for a serving certificate, such as a renewal.
func (c *Cluster) ServingCertificate(h *host.Host) engine.Action {
	return engine.Funcs{
		OnCheck: func(ctx context.Context) (changes []engine.Change, err error) {
			due, _, err := c.servingRequests(ctx, h)
			for _, request := range due {
				changes = append(changes, engine.Change{
					Op: engine.Add, Kind: "serving certificate", Name: request.Name, Summary: "approve",
				})
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, _ []engine.Change) error {
			due, _, err := c.servingRequests(ctx, h)
			return errors.Join(err, c.approve(ctx, due))
		},
	}
}

// approveServing also returns the objections to the requests that it leaves.
func (c *Cluster) approveServing(ctx context.Context, h *host.Host) error {
	due, objections, err := c.servingRequests(ctx, h)
	return errors.Join(append(objections, err, c.approve(ctx, due))...)
}

func (c *Cluster) approve(ctx context.Context, requests []kube.ServingRequest) error {
	client, err := c.API(ctx)
	for i := 0; err == nil && i < len(requests); i++ {
		err = client.Approve(ctx, requests[i])
	}
	return err
}

func (c *Cluster) servingRequests(
	ctx context.Context, h *host.Host,
) (due []kube.ServingRequest, objections []error, err error) {
	client, err := c.API(ctx)
	if err != nil {
		return nil, nil, err
	}
	pending, err := client.PendingServingRequests(ctx)
	due, objections = c.SortServingRequests(h.Node, pending[h.Name])
	return due, objections, err
}

// SortServingRequests tells those of a node's requests that may be approved from those that may not.
func (c *Cluster) SortServingRequests(
	node inventory.Node, pending []kube.ServingRequest,
) (due []kube.ServingRequest, objections []error) {
	for _, request := range pending {
		if objection := request.Objection(identityOf(c.Inventory, node)); objection != nil {
			objections = append(objections,
				fmt.Errorf("the certificate request %s is not approved: %w", request.Name, objection))
		} else {
			due = append(due, request)
		}
	}
	return due, objections
}

// identityOf leaves out whatever clients know the API by: the same CA signs the API servers' certificates.
// A node's internal address stays, since the API server reaches the kubelet there.
func identityOf(inv *inventory.Cluster, node inventory.Node) kube.NodeIdentity {
	identity := kube.NodeIdentity{Name: node.Name, Addresses: node.Addresses()}
	endpoint, _, _ := net.SplitHostPort(kubeadmconfig.FromInventory(inv).Endpoint())
	shared := []string{endpoint, inv.Name, inv.PublicClusterIP, inv.ControlPlain.Internal.String(), "kubernetes"}
	for _, vip := range inv.VIPs {
		shared = append(shared, vip.IP.String())
	}
	if outside, err := netip.ParseAddr(node.Address); err == nil && !slices.Contains(shared, outside.String()) {
		identity.Addresses = append(identity.Addresses, outside)
	}
	if !slices.Contains(shared, node.Name) && !serviceName.MatchString(node.Name) {
		identity.DNSNames = []string{node.Name}
	}
	return identity
}

var serviceName = regexp.MustCompile(`^kubernetes\.default$|\.svc(\.|$)`)

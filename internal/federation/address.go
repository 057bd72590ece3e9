package federation

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/diag"
	"installer/internal/kube"
)

// maxServers bounds the addresses that a member tries for the zone.
const maxServers = 3

// findNodeAddresses notes where node ports are reached: at the advertised address, else at the nodes'
// ExternalIPs, else at their InternalIPs. Ready nodes come first.
func (p *controlPlane) findNodeAddresses(ctx context.Context) error {
	if !p.nodePort() {
		return nil
	}
	if p.AdvertiseAddress != "" {
		p.nodeAddresses = []string{p.AdvertiseAddress}
		return nil
	}
	nodes, err := list[corev1.Node](ctx, p.host.core("Node", "", ""), nil)
	if err != nil {
		return err
	}
	slices.SortFunc(nodes, func(a, b corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	for _, kind := range []corev1.NodeAddressType{corev1.NodeExternalIP, corev1.NodeInternalIP} {
		var ready, others []string
		for _, node := range nodes {
			i := slices.IndexFunc(node.Status.Addresses, func(address corev1.NodeAddress) bool { return address.Type == kind })
			if i >= 0 && kube.Ready(&node) {
				ready = append(ready, node.Status.Addresses[i].Address)
			} else if i >= 0 {
				others = append(others, node.Status.Addresses[i].Address)
			}
		}
		if p.nodeAddresses = slices.Concat(ready, others); len(p.nodeAddresses) > 0 {
			return nil
		}
	}
	return diag.Refuse("no node of %s has an ExternalIP or an InternalIP; "+
		"say where its node ports are reached with --api-server-advertise-address", p.host.Name)
}

// exposure returns where a Service's first port is reached from outside the host cluster.
func (p *controlPlane) exposure(ctx context.Context, r ref) (hosts []string, port string, err error) {
	service, err := need[corev1.Service](ctx, r)
	if err != nil {
		return nil, "", err
	}
	if p.nodePort() {
		return p.nodeAddresses, strconv.Itoa(int(service.Spec.Ports[0].NodePort)), nil
	}
	for _, ingress := range service.Status.LoadBalancer.Ingress {
		hosts = append(hosts, cmp.Or(ingress.IP, ingress.Hostname))
	}
	if len(hosts) == 0 {
		return nil, "", fmt.Errorf("no load balancer has given %s an address; "+
			"if %s has none, use --api-server-service-type NodePort", r.Path(), p.host.Name)
	}
	return hosts, strconv.Itoa(int(service.Spec.Ports[0].Port)), nil
}

func (p *controlPlane) endpoint(ctx context.Context) (string, error) {
	hosts, port, err := p.exposure(ctx, p.serviceRef(apiSuffix))
	if err != nil {
		return "", err
	}
	return "https://" + net.JoinHostPort(hosts[0], port), nil
}

// zoneServers returns where members send their queries. CoreDNS forwards only to IP addresses, so names are resolved.
func (p *controlPlane) zoneServers(ctx context.Context) ([]string, error) {
	hosts, port, err := p.exposure(ctx, p.serviceRef(dnsSuffix))
	if err != nil {
		return nil, err
	}
	var servers []string
	for _, host := range hosts {
		addresses, err := net.DefaultResolver.LookupHost(ctx, host)
		if err != nil {
			return nil, err
		}
		for _, address := range slices.Sorted(slices.Values(addresses)) {
			servers = append(servers, net.JoinHostPort(address, port))
		}
	}
	return servers[:min(len(servers), maxServers)], nil
}

package enrichment

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

// flagOn returns a component's flag on one node: that of the last patch that reaches it, else that in extraArgs.
func (c checker) flagOn(node inventory.Node, target kubeadmconfig.Component, name string) *doc.Node {
	for i, patch := range slices.Backward(c.cluster.Services.KubeadmPatches[target.Key]) {
		if value := c.service("kubeadm_patches", target.Key).Item(i).Get("patch", name); value != nil && patch.Picks(node) {
			return value
		}
	}
	return c.extraArgs(target).Get(name)
}

// checkPorts looks for two listeners on one port of a control plane.
func (c checker) checkPorts() {
	apiServer, movable := kubeadmconfig.Components()[1], kubeadmconfig.Components()[2:]
	standard := map[string]int{"kube-controller-manager": 10257, "kube-scheduler": 10259}
	for _, node := range c.cluster.Nodes {
		if !node.Is(inventory.ControlPlane) {
			continue
		}
		if port := c.flagOn(node, apiServer, "secure-port"); port != nil && port.Text != strconv.Itoa(apiPort) {
			c.refuse(port, "moving the API server from port %d is not supported", apiPort)
		}
		bind := c.flagOn(node, apiServer, "bind-address")
		if address, _ := netip.ParseAddr(bind.String()); address.IsUnspecified() && node.Is(inventory.Balancer) {
			c.refuse(bind, "on a node that is also a balancer, haproxy holds port %d of the VIP, "+
				"so the API server cannot listen on every address; remove this flag", apiPort)
		}
		taken := map[int]string{
			apiPort: apiServer.Name, 2379: "etcd", 2380: "etcd", 2381: "etcd",
			10248: "the kubelet", 10250: "the kubelet", 10249: "kube-proxy", 10256: "kube-proxy",
		}
		for _, target := range movable {
			if c.flagOn(node, target, "secure-port") == nil {
				taken[standard[target.Name]] = target.Name
			}
		}
		for _, target := range movable {
			value := c.flagOn(node, target, "secure-port")
			switch port, err := strconv.Atoi(value.String()); {
			case err != nil || port < 1 || port > 65535:
				c.refuse(value, "expected a port from 1 to 65535, found %.80q", value.String())
			case taken[port] != "":
				c.refuse(value, "port %d is already that of %s", port, taken[port])
			default:
				taken[port] = target.Name
			}
		}
	}
}

func (c checker) checkSkippedPhases() {
	essential := []string{
		"certs", "kubeconfig", "etcd", "control-plane", "kubelet-start", "upload-config", "mark-control-plane",
		"bootstrap-token", "control-plane-prepare", "control-plane-join", "etcd-join", "kubelet-wait-bootstrap",
	}
	for _, phase := range c.service("kubeadm_flags", "skipPhases").List() {
		// The CAs are copied over SSH, so there is nothing to download.
		if whole, part, _ := strings.Cut(phase.Text, "/"); slices.Contains(essential, whole) && part != "download-certs" {
			c.refuse(phase, "a node cannot be installed without the phase %s", phase.Text)
		}
	}
}

func (c checker) checkKubeletAddress() {
	for _, n := range c.service().Select("kubeadm_kubelet.address", "kubeadm_patches.kubelet[].patch.address") {
		if address, err := netip.ParseAddr(n.String()); err == nil && address.IsLoopback() {
			c.refuse(n,
				"the API server could not reach a kubelet that listens on loopback, so logs and exec would fail; remove this field")
		}
	}
}

// checkExternalEtcd has kubeadm's own rules, which it would apply only on the hosts.
func (c checker) checkExternalEtcd() {
	external, n := c.cluster.ExternalEtcd(), c.service("kubeadm", "etcd", "external")
	if external == nil {
		return
	}
	c.refuseKey(c.service("kubeadm", "etcd", "local"), "does not go with external; give one of them")
	if patches := c.service("kubeadm_patches", "etcd"); len(patches.List()) > 0 {
		c.refuseKey(patches, "the installer does not configure an external etcd; remove this")
	}
	switch {
	case (external.CertFile == "") != (external.KeyFile == ""):
		c.refuse(n, "certFile and keyFile go together")
	case external.CertFile != "" && external.CAFile == "":
		c.refuse(n, "certFile needs caFile too")
	}
	for _, endpoint := range n.Get("endpoints").List() {
		if strings.HasPrefix(endpoint.Text, "http://") && len(external.Paths()) > 0 {
			c.refuse(endpoint, "must start with https://, since certificates are given")
		}
	}
	// The manifests are how a control plane tells that it has no etcd of its own.
	if only := strings.Join(external.Endpoints, " "); only == "https://127.0.0.1:2379" || only == "https://[::1]:2379" {
		c.refuse(n.Get("endpoints").Item(0), "is where kubeadm's own etcd would be; name yours by the hosts' addresses")
	}
	for i, file := range c.cluster.Files {
		if !slices.Contains(external.Paths(), file.Path) {
			continue
		}
		for _, node := range c.cluster.Nodes {
			if node.Is(inventory.ControlPlane) && !slices.Contains(c.cluster.PathsOf(node), file.Path) {
				c.warn(c.root.Get("files").Item(i).Get("path"),
					"the API server on %s needs this file for etcd and does not get it, so it must be there already", node.Name)
				break
			}
		}
	}
}

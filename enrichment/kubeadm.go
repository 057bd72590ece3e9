package enrichment

import (
	"fmt"
	"strconv"
	"strings"

	"installer/internal/catalog"
	"installer/internal/doc"
)

// component is a part of the control plane, by its key in the inventory and its own name.
type component struct{ key, name string }

func components() []component {
	return []component{{"apiServer", "kube-apiserver"}, {"controllerManager", "kube-controller-manager"}, {"scheduler", "kube-scheduler"}, {"etcd", "etcd"}}
}

func (e *enricher) extraArgs(c component) *doc.Node {
	if c.key == "etcd" {
		return e.service("kubeadm", "etcd", "local", "extraArgs")
	}
	return e.service("kubeadm", c.key, "extraArgs")
}

func (e *enricher) fillVersion() {
	kubeadm := e.service("kubeadm")
	if !kubeadm.Is(doc.Map) {
		return
	}
	if wanted := e.options.Version; wanted != nil {
		kubeadm.Set("kubernetesVersion", doc.New(wanted.String(), "the version that the command asked for"))
	}
	e.defaulted = kubeadm.Get("kubernetesVersion") == nil
	kubeadm.Fill("kubernetesVersion", catalog.Default().String(), "default for a new cluster; a running one keeps its version")
	n := kubeadm.Get("kubernetesVersion")
	if !n.Is(doc.String) {
		return
	}
	version, bareMinor, err := catalog.ParseVersion(strings.TrimSpace(e.text(n)))
	if err != nil {
		e.refuse(n, "%v", err)
		return
	}
	if bareMinor {
		n.Reason = fmt.Sprintf("the newest known patch of %s", version.Minor)
	}
	e.version, e.bareMinor, n.Text = version, bareMinor, version.String()
	api := catalog.Of(version.Minor).KubeadmAPI
	if typed := kubeadm.Get("apiVersion"); typed == nil || strings.HasPrefix(e.text(typed), "kubeadm.k8s.io/v1beta") {
		kubeadm.Set("apiVersion", doc.New("kubeadm.k8s.io/"+api, fmt.Sprintf("version rule: kubeadm %s is given %s", version.Minor, api)))
	}
}

func (e *enricher) provisional() bool { return e.options.Provisional && e.defaulted }

func (e *enricher) fillGates() {
	minor := e.version.Minor
	for _, gate := range catalog.Gates(minor) {
		if value, ours := catalog.DefaultGates(minor)[gate.Name]; ours {
			first, last := catalog.GateSpan(gate.Name)
			reason := fmt.Sprintf("version rule: on from Kubernetes %s to %s. %s", first, last, gate.Description)
			e.service("kubeadm").Fill("featureGates", map[string]any{gate.Name: value}, reason)
		}
	}
}

func (e *enricher) fillCloudProvider() {
	provider := e.text(e.root.Get("cloud_provider"))
	for _, c := range components() {
		if provider != "" && catalog.TakesCloudProvider(e.version.Minor, c.name) {
			e.extraArgs(c).Fill("cloud-provider", provider, fmt.Sprintf("version rule: cloud_provider is set, and %s %s takes the flag", c.name, e.version.Minor))
		}
	}
}

func (e *enricher) fillSubnets() {
	subnets, reason := map[string]any{"podSubnet": "10.128.0.0/14", "serviceSubnet": "172.30.0.0/16"}, "default for IPv4 nodes"
	if e.address(e.root.Get("nodes").Item(0).Get("internal_address")).Is6() {
		subnets, reason = map[string]any{"podSubnet": "fd02::/48", "serviceSubnet": "fd03::/112"}, "default for IPv6 nodes"
	}
	e.service("kubeadm").Fill("networking", subnets, reason)
}

// fillConntrack keeps kube-proxy from shrinking the table that the sysctl set.
func (e *enricher) fillConntrack() {
	setting := e.service("sysctl", conntrackMax)
	if size, err := strconv.Atoi(e.text(setting.Get("value"))); err == nil && e.flag(setting.Get("install")) {
		e.service("kubeadm_kube-proxy").Fill("conntrack", map[string]any{"min": size}, "computed from the sysctl "+conntrackMax)
	}
}

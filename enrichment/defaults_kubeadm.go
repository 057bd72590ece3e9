package enrichment

import (
	"fmt"
	"strconv"
	"strings"

	"installer/internal/catalog"
	"installer/internal/doc"
	"installer/internal/kubeadmconfig"
)

func (e *enricher) fillVersion() {
	kubeadm := e.service("kubeadm")
	if !kubeadm.Is(doc.Map) {
		return
	}
	if wanted := e.options.Version; wanted != nil {
		kubeadm.Set("kubernetesVersion", doc.New(wanted.String(), "the version that the command asked for"))
	}
	e.defaulted = kubeadm.Get("kubernetesVersion") == nil
	kubeadm.Fill("kubernetesVersion", catalog.Default().String(),
		"default for a new cluster; a running one keeps its version")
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
	if given := kubeadm.Get("apiVersion"); given == nil || strings.HasPrefix(e.text(given), "kubeadm.k8s.io/v1beta") {
		reason := fmt.Sprintf("version rule: kubeadm %s is given %s", version.Minor, api)
		kubeadm.Set("apiVersion", doc.New("kubeadm.k8s.io/"+api, reason))
	}
}

func (e *enricher) provisional() bool { return e.options.Provisional && e.defaulted }

func (e *enricher) fillGates() {
	for _, gate := range catalog.Gates(e.version.Minor) {
		if value, ours := catalog.DefaultGates(e.version.Minor)[gate.Name]; ours {
			first, last := catalog.GateSpan(gate.Name)
			reason := fmt.Sprintf("version rule: on from Kubernetes %s to %s. %s", first, last, gate.Description)
			e.service("kubeadm").Fill("featureGates", map[string]any{gate.Name: value}, reason)
		}
	}
}

func (e *enricher) fillCloudProvider() {
	provider := e.text(e.root.Get("cloud_provider"))
	for _, c := range kubeadmconfig.Components() {
		if provider != "" && catalog.TakesCloudProvider(e.version.Minor, c.Name) {
			reason := fmt.Sprintf("version rule: cloud_provider is set, and %s %s takes the flag", c.Name, e.version.Minor)
			e.extraArgs(c).Fill("cloud-provider", provider, reason)
		}
	}
}

func (e *enricher) fillSubnets() {
	pods, services, reason := "10.128.0.0/14", "172.30.0.0/16", "default for IPv4 nodes"
	if e.address(e.root.Get("nodes").Item(0).Get("internal_address")).Is6() {
		pods, services, reason = "fd02::/48", "fd03::/112", "default for IPv6 nodes"
	}
	e.service("kubeadm").Fill("networking", map[string]any{"podSubnet": pods, "serviceSubnet": services}, reason)
}

// fillConntrack keeps kube-proxy from shrinking the table that the sysctl set.
func (e *enricher) fillConntrack() {
	setting := e.service("sysctl", conntrackMax)
	if size, err := strconv.Atoi(e.text(setting.Get("value"))); err == nil && e.flag(setting.Get("install")) {
		e.service("kubeadm_kube-proxy").Fill("conntrack", map[string]any{"min": size},
			"computed from the sysctl "+conntrackMax)
	}
}

// trimSubnets takes out the space that people put after a comma, and that kubeadm refuses.
func (e *enricher) trimSubnets() {
	for _, n := range e.service("kubeadm", "networking").Select("podSubnet|serviceSubnet") {
		if strings.Contains(e.text(n), ",") {
			parts := strings.Split(n.Text, ",")
			for i, part := range parts {
				parts[i] = strings.TrimSpace(part)
			}
			n.Text = strings.Join(parts, ",")
		}
	}
}

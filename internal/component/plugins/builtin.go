package plugins

import (
	"context"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/catalog"
	"installer/internal/helm"
	"installer/internal/inventory"
	"installer/internal/kube/object"
)

const privileged = "privileged"

// builtin is what we know of a product, besides its entry in the catalog. All but steps is optional.
type builtin struct {
	steps func(*plugin) []step
	// ports lists what it sends from node to node.
	ports func(*plugin) []Port
	// read learns from a running cluster what the plugin keeps where the inventory does not say.
	read func(context.Context, *plugin) error
	// clashes says, by kind, why an object of a pod network must not be applied over or beside a live one.
	clashes map[string]func(wanted, live object.Object) error
	// upReason is that of the condition which a pod network's agent sets on its Node.
	upReason string
}

// builtins has each product by its name in the catalog. Its code is in builtin_NAME.go.
func builtins() map[string]builtin {
	return map[string]builtin{
		"calico":                   calico(),
		"cilium":                   {steps: ciliumSteps, ports: ciliumPorts, upReason: "CiliumIsUp"},
		"csi-snapshot-controller":  {steps: snapshotControllerSteps},
		"envoy-gateway":            {steps: envoySteps},
		"flannel":                  {steps: flannelSteps, ports: flannelPorts, upReason: "FlannelIsUp"},
		"kubernetes-dashboard":     {steps: dashboardSteps},
		"local-path-provisioner":   {steps: localPathSteps},
		"metallb":                  {steps: metalLBSteps, ports: metalLBPorts},
		"metrics-server":           {steps: metricsServerSteps},
		"nginx-ingress-controller": {steps: nginxSteps},
		"openstack-cinder-csi":     {steps: cinderSteps},
	}
}

// customized is a step that fits a manifest to settings. It clears the common keys, which the plugin accounts for.
func customized(common *inventory.Builtin, customize func(*manifest), settings ...any) *manifestStep {
	step := &manifestStep{Manifest: inventory.Manifest{Origin: common.Origin}, settings: settings, customize: customize}
	*common = inventory.Builtin{}
	return step
}

// chart is a step that installs a built-in plugin's chart. Later values override earlier ones.
func (p *plugin) chart(release inventory.BuiltinRelease, podSecurity string, values ...fields) step {
	chart := inventory.Chart{
		Path: release.Source, SHA256: release.SHA256, Release: release.ReleaseName, Namespace: release.Namespace,
		Values: helm.MergeValues(values...),
	}
	if release.Namespace != metav1.NamespaceSystem {
		chart.PodSecurity = podSecurity
	}
	entry, _ := catalog.BuiltinPlugin(p.Name)
	switch name := path.Base(public(release.Source)); {
	case strings.HasPrefix(release.Source, "oci://") && !strings.ContainsAny(name, ":@"):
		chart.Version = release.Version
	case strings.HasPrefix(release.Source, "http") && !slices.Contains([]string{".tgz", ".gz", ".zip"}, path.Ext(name)):
		chart.Repository, chart.Path, chart.Version = release.Source, entry.Chart, release.Version
	}
	return &chartStep{Chart: chart}
}

// subnets holds the pod subnet of each IP family that the cluster has.
type subnets struct{ IPv4, IPv6 string }

func podSubnets(inv *inventory.Cluster) (pods subnets) {
	for _, subnet := range inv.PodSubnets() {
		if subnet.Addr().Is4() {
			pods.IPv4 = subnet.String()
		} else {
			pods.IPv6 = subnet.String()
		}
	}
	return pods
}

// proxied reports whether connections arrive from the balancers, behind a PROXY header.
func proxied(inv *inventory.Cluster) bool {
	balanced := slices.ContainsFunc(inv.Nodes, func(node inventory.Node) bool { return node.Is(inventory.Balancer) })
	return balanced && inv.Services.LoadBalancer.Ingress && inv.Services.LoadBalancer.ProxyProtocol
}

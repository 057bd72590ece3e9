// Package kubeadmconfig renders kubeadm's configuration files and patches. It does no I/O.
package kubeadmconfig

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"installer/internal/catalog"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

const (
	group   = "kubeadm.k8s.io/"
	v1beta3 = "v1beta3"
)

// Component is a static Pod of the control plane.
type Component struct {
	Name string // of its manifest and container
	Key  string // in kubeadm_patches
	Path []string
}

// Components lists the static Pods, with where each has its settings in a ClusterConfiguration.
func Components() []Component {
	return []Component{
		{"etcd", "etcd", []string{"etcd", "local"}},
		{"kube-apiserver", "apiServer", []string{"apiServer"}},
		{"kube-controller-manager", "controllerManager", []string{"controllerManager"}},
		{"kube-scheduler", "scheduler", []string{"scheduler"}},
	}
}

func (c Component) flagsPath() []string { return append(slices.Clone(c.Path), "extraArgs") }

// Cluster is a ClusterConfiguration, held the same way for every API version: extraArgs are maps,
// with a list as the value of a flag that is repeated.
type Cluster struct {
	API      string // v1beta3 or v1beta4
	Document overlay.Document
	// order holds each component's flag names as they were stored. A late kubeadm keeps that order in the manifest,
	// so another would restart the component.
	order map[string][]string
}

// FromInventory returns the ClusterConfiguration that an inventory asks for. It lacks the values of a repeated flag
// that this version's kubeadm would lose or reorder: Patches adds those.
func FromInventory(inv *inventory.Cluster) Cluster {
	c := Cluster{API: catalog.Of(inv.Version.Minor).KubeadmAPI, Document: overlay.Copy(inv.Services.Kubeadm)}
	delete(c.Document, "apiVersion")
	delete(c.Document, "kind")
	overlay.Set(c.Document, nil, "apiServer", "timeoutForControlPlane") // HealthTimeout carries it
	c.Document["kubernetesVersion"] = inv.Version.String()
	c.DisableSkippedAddons(inv)
	if c.API == v1beta3 {
		c.DropRepeats()
	} else if !catalog.KeepsFlagOrder(inv.Version.Minor) {
		c.keepLeading(func(before, value string) bool { return before <= value })
	}
	return c
}

// ParseCluster reads a ClusterConfiguration as kubeadm stores it.
func ParseCluster(text string) (Cluster, error) {
	document, err := overlay.Parse(text)
	if err != nil {
		return Cluster{}, fmt.Errorf("reading the cluster's kubeadm configuration: %w", err)
	}
	c := Cluster{strings.TrimPrefix(overlay.Get[string](document, "apiVersion"), group), document, map[string][]string{}}
	delete(document, "apiVersion")
	delete(document, "kind")
	for _, component := range Components() {
		if list := overlay.Get[[]any](document, component.flagsPath()...); list != nil {
			flags, names := flagMap(list)
			overlay.Set(document, flags, component.flagsPath()...)
			c.order[component.Name] = names
		}
	}
	return c, nil
}

// Copy returns a configuration that shares nothing with this one.
func (c Cluster) Copy() Cluster { return c.With(overlay.Copy(c.Document)) }

// With returns other settings in this configuration's form.
func (c Cluster) With(document overlay.Document) Cluster { return Cluster{c.API, document, c.order} }

// Text renders the configuration in its API version.
func (c Cluster) Text() string {
	document := overlay.Copy(c.Document)
	document["apiVersion"], document["kind"] = group+c.API, "ClusterConfiguration"
	for _, component := range Components() {
		if flags := c.Flags(component); len(flags) > 0 {
			overlay.Set(document, flagsIn(c.API, flags, c.order[component.Name]...), component.flagsPath()...)
		}
	}
	return overlay.Text(document)
}

// Get returns a text field.
func (c Cluster) Get(path ...string) string { return overlay.Get[string](c.Document, path...) }

// Flags returns a component's extraArgs. Changing the map changes the configuration.
func (c Cluster) Flags(component Component) overlay.Document {
	return overlay.Get[overlay.Document](c.Document, component.flagsPath()...)
}

// Gates returns kubeadm's feature gates.
func (c Cluster) Gates() map[string]bool {
	gates := map[string]bool{}
	for name, value := range overlay.Get[overlay.Document](c.Document, "featureGates") {
		gates[name] = value == true
	}
	return gates
}

// Rootless reports whether the static Pods run as users that only a real run of kubeadm creates.
func (c Cluster) Rootless() bool { return c.Gates()["RootlessControlPlane"] }

// ExternalEtcd reports whether the control planes run no etcd of their own.
func (c Cluster) ExternalEtcd() bool { return overlay.Get[any](c.Document, "etcd", "external") != nil }

// Authorities names the files in the certificates' folder that all control planes share.
func (c Cluster) Authorities() []string {
	names := []string{"ca.crt", "ca.key", "sa.key", "sa.pub", "front-proxy-ca.crt", "front-proxy-ca.key"}
	if c.ExternalEtcd() {
		return names
	}
	return append(names, "etcd/ca.crt", "etcd/ca.key")
}

// SANs returns the extra names of the API server's certificate.
func (c Cluster) SANs() []string {
	return FlagValues(overlay.Get[[]any](c.Document, "apiServer", "certSANs"))
}

// Endpoint returns controlPlaneEndpoint as host:port, or nothing for a cluster that has none.
func (c Cluster) Endpoint() string {
	endpoint := c.Get("controlPlaneEndpoint")
	if _, _, err := net.SplitHostPort(endpoint); err == nil || endpoint == "" {
		return endpoint
	}
	return net.JoinHostPort(strings.Trim(endpoint, "[]"), "6443")
}

// DisableSkippedAddons records skipped add-ons in the fields that later upgrades honour, where the API has them.
func (c Cluster) DisableSkippedAddons(inv *inventory.Cluster) {
	for field, addon := range map[string]string{"dns": "coredns", "proxy": "kube-proxy"} {
		if c.API != v1beta3 && SkipsAddon(inv, addon) {
			overlay.Set(c.Document, true, field, "disabled")
		}
	}
}

// SkipsAddon reports whether the user has switched off coredns or kube-proxy.
func SkipsAddon(inv *inventory.Cluster, addon string) bool {
	skipped := inv.Services.KubeadmFlags.SkipPhases
	field := map[string]string{"coredns": "dns", "kube-proxy": "proxy"}[addon]
	return slices.Contains(skipped, "addon") || slices.Contains(skipped, "addon/"+addon) ||
		overlay.Get[bool](inv.Services.Kubeadm, field, "disabled")
}

// SkippedPhases returns the user's phases to skip and more, as far as the command has them at this version.
func SkippedPhases(inv *inventory.Cluster, command catalog.Command, more ...string) []string {
	wanted := slices.Concat(inv.Services.KubeadmFlags.SkipPhases, more)
	for _, addon := range []string{"coredns", "kube-proxy"} {
		if SkipsAddon(inv, addon) {
			wanted = append(wanted, "addon/"+addon)
		}
	}
	slices.Sort(wanted)
	return catalog.Of(inv.Version.Minor).SkipPhases(command, slices.Compact(wanted))
}

// HealthTimeout is how long a control plane may take to become healthy.
func HealthTimeout(inv *inventory.Cluster) time.Duration {
	timeout, _ := time.ParseDuration(overlay.Get[string](inv.Services.Kubeadm, "apiServer", "timeoutForControlPlane"))
	return cmp.Or(timeout, inv.Globals.Expect.Pods.Kubernetes.Limit(), 4*time.Minute)
}

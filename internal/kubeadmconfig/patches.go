package kubeadmconfig

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"installer/internal/inventory"
	"installer/internal/overlay"
)

// ResolvedConf lists the name servers behind systemd-resolved's stub.
const ResolvedConf = "/run/systemd/resolve/resolv.conf"

// Patch is a file in layout.Patches, which every kubeadm command is given.
type Patch struct{ Name, Content string }

// Patches returns what sets one control plane's static Pods apart from the configuration, which may hold more or less
// than FromInventory gives it.
func (c Cluster) Patches(inv *inventory.Cluster, node inventory.Node) []Patch {
	var patches []Patch
	for _, component := range Components() {
		flags := NodeFlags(inv, node, component)
		operations := append(appendFlags(c.laterValues(inv, component)), appendFlags(flags)...)
		if len(operations) > 0 {
			patches = append(patches, Patch{component.Name + "-installer+json.yaml", overlay.Text(operations)})
		}
		if volumes := c.patchedVolumes(inv, node, component); len(volumes) > 0 {
			patches = append(patches,
				Patch{component.Name + "-installer-volumes+strategic.yaml", overlay.Text(volumesPatch(component, volumes))})
		}
		all := overlay.Merge(c.With(inv.Services.Kubeadm).Flags(component), nil, flags)
		probes := movedProbes(component, all)
		if component.Name == "kube-apiserver" {
			probes = portProbes(component, node, all)
		}
		if probes != nil {
			patches = append(patches, Patch{component.Name + "-installer-probes+strategic.yaml", overlay.Text(probes)})
		}
	}
	return patches
}

// appendFlags returns the JSON patch that puts flags after those which kubeadm writes.
func appendFlags(flags overlay.Document) (operations []any) {
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		for _, value := range FlagValues(flags[name]) {
			operations = append(operations,
				overlay.Document{"op": "add", "path": "/spec/containers/0/command/-", "value": "--" + name + "=" + value})
		}
	}
	return operations
}

// NodeFlags returns the flags that a component has on this node alone.
func NodeFlags(inv *inventory.Cluster, node inventory.Node, component Component) overlay.Document {
	flags := overlay.Document{}
	if component.Name == "kube-apiserver" && node.Is(inventory.Balancer) {
		flags["bind-address"] = node.InternalAddress.String() // haproxy has the same port on the VIP
	}
	return patched(flags, inv.Services.KubeadmPatches[component.Key], node)
}

// KubeletPatch returns the kubelet fields of this node alone. Pods cannot use a stub resolver, so a host
// with one gets the file behind it, whatever the first control plane had.
func KubeletPatch(inv *inventory.Cluster, node inventory.Node, stubResolver bool) overlay.Document {
	fields := overlay.Document{}
	if _, chosen := inv.Services.Kubelet["resolvConf"]; !chosen {
		fields["resolvConf"] = "/etc/resolv.conf"
		if stubResolver {
			fields["resolvConf"] = ResolvedConf
		}
	}
	return patched(fields, inv.KubeletPatches(node), node)
}

func patched(fields overlay.Document, patches []inventory.Patch, node inventory.Node) overlay.Document {
	for _, patch := range patches {
		if patch.Picks(node) {
			fields = overlay.Merge(fields, nil, patch.Patch)
		}
	}
	return fields
}

// movedProbes follows a changed port or address, which kubeadm does not: the kubelet would keep restarting the Pod.
func movedProbes(component Component, flags overlay.Document) overlay.Document {
	defaultPort := map[string]int{"kube-controller-manager": 10257, "kube-scheduler": 10259}[component.Name]
	port, err := strconv.Atoi(overlay.Get[string](flags, "secure-port"))
	if err != nil {
		port = defaultPort
	}
	address, err := netip.ParseAddr(overlay.Get[string](flags, "bind-address"))
	if err != nil || address.IsUnspecified() {
		address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	if defaultPort == 0 || port == defaultPort && address.String() == "127.0.0.1" {
		return nil
	}
	// The whole request is given because not every version has every probe; all serve /healthz.
	return everyProbe(component.Name, overlay.Document{
		"httpGet": overlay.Document{"host": address.String(), "port": port, "path": "/healthz", "scheme": "HTTPS"},
	})
}

// portProbes only try the port of an API server that turns anonymous requests away. The kubelet's probes have no login.
func portProbes(component Component, node inventory.Node, flags overlay.Document) overlay.Document {
	if anonymous, err := strconv.ParseBool(fmt.Sprint(flags["anonymous-auth"])); err != nil || anonymous {
		return nil
	}
	return everyProbe(component.Name, overlay.Document{
		"httpGet": nil, "tcpSocket": overlay.Document{"host": node.InternalAddress.String(), "port": APIPort},
	})
}

func everyProbe(name string, probe overlay.Document) overlay.Document {
	container := overlay.Document{"name": name, "startupProbe": probe, "livenessProbe": probe, "readinessProbe": probe}
	return overlay.Document{"spec": overlay.Document{"containers": []any{container}}}
}

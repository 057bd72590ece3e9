package kubeadmconfig

import (
	"net/netip"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/secret"
)

const (
	// APIPort is where every API server listens.
	APIPort = 6443
	// DiscoveryPath holds the cluster's address and CA while a node joins.
	DiscoveryPath = layout.Kubernetes + "/installer-discovery.conf"
)

// LocalAPI is the address of a control plane's own API server.
func LocalAPI(node inventory.Node) string {
	return netip.AddrPortFrom(node.InternalAddress, APIPort).String()
}

// Init renders the file for kubeadm init, and for its phases on any control plane.
func Init(inv *inventory.Cluster, cluster Cluster, node inventory.Node) string {
	return strings.Join([]string{
		overlay.Text(overlay.Document{
			"apiVersion":       group + cluster.API,
			"kind":             "InitConfiguration",
			"bootstrapTokens":  []any{overlay.Document{"description": kube.TokenDescription, "ttl": "20m"}},
			"localAPIEndpoint": localEndpoint(node),
			"nodeRegistration": registration(inv, cluster.API, node),
			"patches":          overlay.Document{"directory": layout.Patches},
		}),
		cluster.Text(),
		overlay.Text(Kubelet(inv)),
		overlay.Text(KubeProxy(inv)),
	}, "---\n")
}

// Phase renders the least that a phase of kubeadm init needs to write a control plane's manifests or certificates.
// Patches come from the folder "patches" in the working directory, so that they can be tried before they are installed.
func Phase(cluster Cluster, node inventory.Node) string {
	return overlay.Text(overlay.Document{
		"apiVersion":       group + cluster.API,
		"kind":             "InitConfiguration",
		"localAPIEndpoint": localEndpoint(node),
		"nodeRegistration": overlay.Document{"name": node.Name, "criSocket": criSocket},
		"patches":          overlay.Document{"directory": "patches"},
	}) + "---\n" + cluster.Text()
}

// Join renders the file for kubeadm join. Discovery by file spares the wait for the token's signature.
func Join(inv *inventory.Cluster, node inventory.Node, token secret.Value) string {
	api := catalog.Of(inv.Version.Minor).KubeadmAPI
	file := overlay.Document{"kubeConfigPath": DiscoveryPath}
	document := overlay.Document{
		"apiVersion":       group + api,
		"kind":             "JoinConfiguration",
		"discovery":        overlay.Document{"file": file, "tlsBootstrapToken": token.Reveal()},
		"nodeRegistration": registration(inv, api, node),
		"patches":          overlay.Document{"directory": layout.Patches},
	}
	if node.Is(inventory.ControlPlane) {
		document["controlPlane"] = overlay.Document{"localAPIEndpoint": localEndpoint(node)}
	}
	return overlay.Text(document)
}

// Discovery renders the file at DiscoveryPath. The token lets kubeadm in where the API allows no anonymous request.
func Discovery(endpoint string, ca []byte, token secret.Value) string {
	const name = "join"
	server := overlay.Document{"server": "https://" + endpoint, "certificate-authority-data": ca}
	entry := func(kind string, fields overlay.Document) []any {
		return []any{overlay.Document{"name": name, kind: fields}}
	}
	return overlay.Text(overlay.Document{
		"apiVersion":      "v1",
		"kind":            "Config",
		"clusters":        entry("cluster", server),
		"users":           entry("user", overlay.Document{"token": token.Reveal()}),
		"contexts":        entry("context", overlay.Document{"cluster": name, "user": name}),
		"current-context": name,
	})
}

// Kubelet returns the KubeletConfiguration that all nodes share.
func Kubelet(inv *inventory.Cluster) overlay.Document {
	return withKind(inv.Services.Kubelet, "kubelet.config.k8s.io/v1beta1", "KubeletConfiguration")
}

// KubeProxy returns the KubeProxyConfiguration.
func KubeProxy(inv *inventory.Cluster) overlay.Document {
	return withKind(inv.Services.KubeProxy, "kubeproxy.config.k8s.io/v1alpha1", "KubeProxyConfiguration")
}

// KubeletFlags returns our flags for a node's kubelet. Pinning the address keeps it off a VIP or a second interface.
func KubeletFlags(inv *inventory.Cluster, node inventory.Node) overlay.Document {
	flags := overlay.Document{"node-ip": node.InternalAddress.String()}
	if inv.DualStack() && node.SecondaryAddress.IsValid() {
		flags["node-ip"] = node.InternalAddress.String() + "," + node.SecondaryAddress.String()
	}
	if inv.CloudProvider != "" {
		flags["cloud-provider"] = inv.CloudProvider
	}
	return flags
}

// IgnoredChecks returns the preflight checks of kubeadm to pass over on a node.
func IgnoredChecks(inv *inventory.Cluster, node inventory.Node) []string {
	checks := strings.Fields(strings.ReplaceAll(inv.Services.KubeadmFlags.IgnorePreflightErrors, ",", " "))
	if slices.ContainsFunc(checks, func(check string) bool { return strings.EqualFold(check, "all") }) {
		return []string{"all"} // kubeadm refuses it beside any other
	}
	if node.Is(inventory.Balancer) {
		checks = append(checks, "Port-6443") // haproxy holds that port on the VIP
	}
	if catalog.Of(inv.Version.Minor).RefusesCgroupV1 && inv.KubeletSetting(node, "failCgroupV1") == "false" &&
		!slices.Contains(checks, "SystemVerification") {
		checks = append(checks, "SystemVerification") // it refuses cgroup v1 whatever the kubelet allows
	}
	folder := overlay.Get[string](inv.Services.Kubeadm, "etcd", "local", "dataDir")
	if node.Is(inventory.ControlPlane) && folder != "" && folder != layout.EtcdData {
		// The user's own things stay there through a reset or a restore. Our preflight looks for etcd's data.
		checks = append(checks, "DirAvailable-"+strings.ReplaceAll(folder, "/", "-"))
	}
	return append(checks, "CoreDNSUnsupportedPlugins")
}

const criSocket = "unix:///run/containerd/containerd.sock"

// InstanceConfig is the kubelet's instance-config.yaml, as kubeadm would write it.
const InstanceConfig = `containerRuntimeEndpoint: "` + criSocket + "\"\n"

// NoPulls is the UpgradeConfiguration with which kubeadm's preflight of a node fetches no image.
const NoPulls = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: UpgradeConfiguration\nnode: {imagePullPolicy: Never}\n"

func registration(inv *inventory.Cluster, api string, node inventory.Node) overlay.Document {
	return overlay.Document{
		"name":                  node.Name,
		"criSocket":             criSocket,
		"kubeletExtraArgs":      flagsIn(api, KubeletFlags(inv, node)),
		"ignorePreflightErrors": IgnoredChecks(inv, node),
		"taints":                Taints(node),
	}
}

// Taints returns those that a node registers with, so that no pod lands on it before they are there.
func Taints(node inventory.Node) []any {
	taints := []any{}
	if node.Is(inventory.ControlPlane) && !node.Is(inventory.Worker) {
		taints = append(taints, overlay.Document{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"})
	}
	for _, taint := range node.Taints {
		pair, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(pair, "=")
		if !strings.HasSuffix(taint, "-") && pair != "node-role.kubernetes.io/control-plane" {
			taints = append(taints, overlay.Document{"key": key, "value": value, "effect": effect})
		}
	}
	return taints
}

func localEndpoint(node inventory.Node) overlay.Document {
	return overlay.Document{"advertiseAddress": node.InternalAddress.String(), "bindPort": APIPort}
}

func withKind(fields overlay.Document, apiVersion, kind string) overlay.Document {
	document := overlay.Copy(fields)
	document["apiVersion"], document["kind"] = apiVersion, kind
	return document
}

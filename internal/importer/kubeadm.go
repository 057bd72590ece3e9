package importer

import (
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"installer/internal/component/controlplane"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// withoutExtras returns a copy without the fields that are read from the manifests.
func withoutExtras(config kubeadmconfig.Cluster) kubeadmconfig.Cluster {
	config = config.Copy()
	for _, component := range kubeadmconfig.Components() {
		for _, field := range []string{"extraArgs", "extraVolumes", "extraEnvs"} {
			overlay.Set(config.Document, nil, append(slices.Clone(component.Path), field)...)
		}
	}
	return config
}

// describeShape writes the part of kubeadm's configuration that our defaults follow from.
func (s *survey) describeShape() {
	config := s.live.Cluster
	put(s.root, s.live.Version.String(), "services", "kubeadm", "kubernetesVersion")
	if endpoint := config.Endpoint(); endpoint != "" && endpoint != s.root.Get("cluster_name").String()+":6443" {
		put(s.root, config.Get("controlPlaneEndpoint"), "services", "kubeadm", "controlPlaneEndpoint")
	}
	shape := chosen(config.Document, defaultsOf("kubeadm")...)
	for _, key := range []string{"networking", "imageRepository", "certificatesDir"} {
		put(s.root, shape[key], "services", "kubeadm", key)
	}
	external := overlay.Get[overlay.Document](shape, "etcd", "external")
	if reflect.DeepEqual(external["httpEndpoints"], external["endpoints"]) { // kubeadm's own copy
		delete(external, "httpEndpoints")
	}
	put(s.root, external, "services", "kubeadm", "etcd", "external")
}

// describeKubeadm writes the rest of it.
func (s *survey) describeKubeadm() {
	config := withoutExtras(s.live.Cluster)
	overlay.Set(config.Document, s.extraSANs(), "apiServer", "certSANs")
	rest := chosen(config.Document, defaultsOf("kubeadm", s.ours.Services.Kubeadm)...)
	maps.DeleteFunc(rest, func(key string, _ any) bool {
		return key == "controlPlaneEndpoint" || s.root.Get("services", "kubeadm", key) != nil
	})
	putAll(s.root, rest, "services", "kubeadm")
	for _, component := range kubeadmconfig.Components() {
		if component.Name != controlplane.Etcd || !config.ExternalEtcd() {
			s.describeComponent(component)
		}
	}
}

// extraSANs returns the names of the API server's certificate that neither kubeadm nor we would add.
func (s *survey) extraSANs() (names []any) {
	config := s.live.Cluster
	derived := append(kubeadmconfig.FromInventory(s.ours).SANs(), s.endpoint.name, "kubernetes", "kubernetes.default",
		"kubernetes.default.svc", "kubernetes.default.svc."+config.Get("networking", "dnsDomain"))
	if services, err := netip.ParsePrefix(strings.Split(config.Get("networking", "serviceSubnet"), ",")[0]); err == nil {
		derived = append(derived, services.Masked().Addr().Next().String())
	}
	for _, name := range config.SANs() {
		if !slices.Contains(derived, name) {
			names, derived = append(names, name), append(derived, name)
		}
	}
	return names
}

func (s *survey) describeKubeProxy() {
	if len(s.live.KubeProxy) == 0 && !overlay.Get[bool](s.live.Cluster.Document, "proxy", "disabled") {
		skipped := put(s.root, []any{"addon/kube-proxy"}, "services", "kubeadm_flags", "skipPhases")
		s.comments[skipped] = "The cluster runs no kube-proxy."
	}
	config := withoutKind(overlay.Copy(s.live.KubeProxy))
	delete(config, "hostnameOverride") // Kubespray stores its first node's, and each pod's flag overrides it
	defaults := defaultsOf("kube-proxy", s.live.Cluster.KubeProxyDefaults(), s.ours.Services.KubeProxy)
	put(s.root, chosen(config, defaults...), "services", "kubeadm_kube-proxy")
}

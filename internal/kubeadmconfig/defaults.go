package kubeadmconfig

import (
	"net/netip"
	"strings"

	"installer/internal/layout"
	"installer/internal/overlay"
)

// KubeletDefaults returns the fields that kubeadm sets to something else than the kubelet's own default.
// One that leaves the inventory must return to this, not vanish.
func (c Cluster) KubeletDefaults() overlay.Document {
	defaults := overlay.Document{
		"clusterDomain":      c.Get("networking", "dnsDomain"),
		"staticPodPath":      layout.Manifests,
		"rotateCertificates": true,
		"authentication":     overlay.Document{"x509": overlay.Document{"clientCAFile": layout.CA}},
	}
	if services, err := netip.ParsePrefix(strings.Split(c.Get("networking", "serviceSubnet"), ",")[0]); err == nil {
		dns := services.Masked().Addr()
		for range 10 {
			dns = dns.Next()
		}
		defaults["clusterDNS"] = []any{dns.String()}
	}
	return defaults
}

// KubeProxyDefaults is KubeletDefaults for kube-proxy.
func (c Cluster) KubeProxyDefaults() overlay.Document {
	return overlay.Document{
		"clusterCIDR":      c.Get("networking", "podSubnet"),
		"clientConnection": overlay.Document{"kubeconfig": "/var/lib/kube-proxy/kubeconfig.conf"},
	}
}

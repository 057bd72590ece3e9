package kubeadmconfig

import (
	"cmp"

	"installer/internal/catalog"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

const defaultRepository = "registry.k8s.io"

// Images returns the images that kubeadm and the kubelet ask for on a node, named as kubeadm names them.
// It is for where no kubeadm can be asked.
func (c Cluster) Images(inv *inventory.Cluster, node inventory.Node, tags catalog.Tags) []string {
	repository, controlPlane := cmp.Or(c.Get("imageRepository"), defaultRepository), node.Is(inventory.ControlPlane)
	own := func(name string) string { return repository + "/" + name + ":" + inv.Version.String() }
	custom := func(folder, name, tag string, section ...string) string {
		set := c.With(overlay.Get[overlay.Document](c.Document, section...))
		return cmp.Or(set.Get("imageRepository"), folder) + "/" + name + ":" + cmp.Or(set.Get("imageTag"), tag)
	}
	// v1beta3 cannot store that an add-on is skipped, so an upgrade's preflight pulls its image.
	needs := func(addon string) bool { return !SkipsAddon(inv, addon) || controlPlane && c.API == v1beta3 }

	images := []string{repository + "/pause:" + tags.Pause}
	if controlPlane {
		images = append(images, own("kube-apiserver"), own("kube-controller-manager"), own("kube-scheduler"))
	}
	if controlPlane && inv.ExternalEtcd() == nil {
		images = append(images, custom(repository, "etcd", tags.Etcd, "etcd", "local"))
	}
	if needs("kube-proxy") {
		images = append(images, own("kube-proxy"))
	}
	if needs("coredns") {
		folder := repository
		if repository == defaultRepository {
			folder += "/coredns"
		}
		images = append(images, custom(folder, "coredns", tags.CoreDNS, "dns"))
	}
	return images
}

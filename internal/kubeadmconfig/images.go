package kubeadmconfig

import (
	"cmp"

	"installer/internal/catalog"
	"installer/internal/inventory"
)

const defaultRepository = "registry.k8s.io"

// Images returns the images that kubeadm and the kubelet ask for on a node, named as kubeadm names them.
// It is for where no kubeadm can be asked.
func (c Cluster) Images(inv *inventory.Cluster, node inventory.Node, tags catalog.Tags) []string {
	repository, plane := cmp.Or(c.Get("imageRepository"), defaultRepository), node.Is(inventory.ControlPlane)
	own := func(name string) string { return repository + "/" + name + ":" + inv.Version.String() }
	// v1beta3 cannot store that an add-on is skipped, so an upgrade's preflight pulls its image.
	needs := func(addon string) bool { return !SkipsAddon(inv, addon) || plane && c.API == v1beta3 }

	images := []string{repository + "/pause:" + tags.Pause}
	if plane {
		images = append(images, own("kube-apiserver"), own("kube-controller-manager"), own("kube-scheduler"))
	}
	if plane && inv.ExternalEtcd() == nil {
		images = append(images, cmp.Or(c.Get("etcd", "local", "imageRepository"), repository)+"/etcd:"+cmp.Or(c.Get("etcd", "local", "imageTag"), tags.Etcd))
	}
	if needs("kube-proxy") {
		images = append(images, own("kube-proxy"))
	}
	if needs("coredns") {
		folder := repository
		if repository == defaultRepository {
			folder += "/coredns"
		}
		images = append(images, cmp.Or(c.Get("dns", "imageRepository"), folder)+"/coredns:"+cmp.Or(c.Get("dns", "imageTag"), tags.CoreDNS))
	}
	return images
}

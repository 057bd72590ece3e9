package kubeadmconfig

import (
	"cmp"
	"path"
	"strings"

	"installer/internal/catalog"
	"installer/internal/inventory"
)

const defaultRepository = "registry.k8s.io"

// Images returns the images that kubeadm and the kubelet ask for on a node, named as kubeadm names them.
// It is for where no kubeadm can be asked.
func (c Cluster) Images(inv *inventory.Cluster, node inventory.Node, tags catalog.Tags) []string {
	repository, controlPlane := cmp.Or(c.Get("imageRepository"), defaultRepository), node.Is(inventory.ControlPlane)
	own := func(name string) string { return repository + "/" + name + ":" + inv.Version.String() }
	// v1beta3 cannot store that an add-on is skipped, so an upgrade's preflight pulls its image.
	needs := func(addon string) bool { return !SkipsAddon(inv, addon) || controlPlane && c.API == v1beta3 }

	images := []string{repository + "/pause:" + tags.Pause}
	if controlPlane {
		images = append(images, own("kube-apiserver"), own("kube-controller-manager"), own("kube-scheduler"))
	}
	if controlPlane && inv.ExternalEtcd() == nil {
		folder := cmp.Or(c.Get("etcd", "local", "imageRepository"), repository)
		images = append(images, folder+"/etcd:"+cmp.Or(c.Get("etcd", "local", "imageTag"), tags.Etcd))
	}
	if needs("kube-proxy") {
		images = append(images, own("kube-proxy"))
	}
	if needs("coredns") {
		source := c.AddonSource("coredns")
		images = append(images, source.Folder+"/coredns:"+cmp.Or(source.Tag, tags.CoreDNS))
	}
	return images
}

// AddonSource is what a configuration says of an add-on's image. Tag is empty unless it is pinned.
type AddonSource struct{ Repository, Folder, Tag string }

// AddonSource answers for coredns or kube-proxy.
func (c Cluster) AddonSource(addon string) AddonSource {
	repository := cmp.Or(c.Get("imageRepository"), defaultRepository)
	if addon != "coredns" {
		return AddonSource{Repository: repository, Folder: repository}
	}
	repository = cmp.Or(c.Get("dns", "imageRepository"), repository)
	source := AddonSource{Repository: repository, Folder: repository, Tag: c.Get("dns", "imageTag")}
	if repository == defaultRepository {
		source.Folder += "/coredns"
	}
	return source
}

// Move returns the name that a running image has at the source.
func (s AddonSource) Move(image string) string {
	folder, file := path.Split(image)
	if !strings.HasPrefix(folder, s.Repository+"/") {
		folder = s.Folder + "/"
	}
	tagged, _, _ := strings.Cut(file, "@")
	if name, tag, _ := strings.Cut(tagged, ":"); s.Tag != "" && s.Tag != tag {
		file = name + ":" + s.Tag
	}
	return folder + file
}

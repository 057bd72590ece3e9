package catalog

// Tags are the image tags that one patch's kubeadm asks for.
type Tags struct {
	Etcd    string `json:"etcd"`
	CoreDNS string `json:"coredns"`
	Pause   string `json:"pause"`
}

// TagsOf returns a version's tags. A patch later than the catalog's newest may have others.
func TagsOf(version Version) Tags {
	release := Of(version.Minor)
	return Tags{release.Etcd, release.CoreDNS, release.Pause}
}

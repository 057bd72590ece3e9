package catalog

import _ "embed"

//go:embed tags.yaml
var tagsSource []byte

var examinedTags = embedded[[]struct {
	Version Version
	Tags
}](tagsSource)

// Tags are the image tags that one patch's kubeadm asks for.
type Tags struct {
	Etcd    string `json:"etcd"`
	CoreDNS string `json:"coredns"`
	Pause   string `json:"pause"`
}

// TagsOf returns a version's tags. They move within a minor, so unless that very patch was examined they are those of
// the last one before it that was, or else of the first after it.
func TagsOf(version Version) (tags Tags, examined bool) {
	for _, row := range examinedTags() {
		if row.Version.Minor == version.Minor && (tags == Tags{} || row.Version.Compare(version) <= 0) {
			tags, examined = row.Tags, row.Version == version
		}
	}
	return tags, examined
}

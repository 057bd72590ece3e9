package sim

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
)

var patchedFlag = regexp.MustCompile(`value: (--\S+)`)

func release(cluster kubeadmconfig.Cluster) catalog.Release {
	version, _, _ := catalog.ParseVersion(cluster.Get("kubernetesVersion"))
	return catalog.Of(version.Minor)
}

// images returns the image of each component.
func images(cluster kubeadmconfig.Cluster) map[string]string {
	version, _, _ := catalog.ParseVersion(cluster.Get("kubernetesVersion"))
	tags, _ := catalog.TagsOf(version)
	repository := cluster.Get("imageRepository")
	all := map[string]string{
		"etcd": repository + "/etcd:" + tags.Etcd, "pause": repository + "/pause:" + tags.Pause,
		"coredns": cmp.Or(cluster.Get("dns", "imageRepository"), repository) + "/coredns:" + tags.CoreDNS,
	}
	for _, name := range append(staticPods()[1:], "kube-proxy") {
		all[name] = repository + "/" + name + ":" + cluster.Get("kubernetesVersion")
	}
	return all
}

// patches returns the content of the host's patches by name.
func (h *host) patches() map[string]string {
	patches := map[string]string{}
	for _, name := range h.under(layout.Patches) {
		patches[path.Base(name)] = h.read(name)
	}
	return patches
}

func (h *host) ownFlags(component kubeadmconfig.Component) []string {
	return map[string][]string{apiServerPod: {"--advertise-address=" + h.address.String()}}[component.Name]
}

// manifest has a component's image, flags and volumes. Of a patch it takes the flags, and a digest for the rest.
func manifest(cluster kubeadmconfig.Cluster, component kubeadmconfig.Component, patches map[string]string, flags ...string) string {
	flags = append(flags, map[string][]string{
		apiServerPod: {"--service-account-key-file=" + accountPublic, "--service-account-signing-key-file=" + accountKey},
		managerPod:   {"--cluster-signing-cert-file=" + caCertificate},
	}[component.Name]...)
	given := cluster.Flags(component)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		for _, value := range kubeadmconfig.FlagValues(given[name]) {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	var patched string
	for _, name := range slices.Sorted(maps.Keys(patches)) {
		if strings.HasPrefix(name, component.Name) {
			patched += patches[name]
		}
	}
	for _, flag := range patchedFlag.FindAllStringSubmatch(patched, -1) {
		flags = append(flags, flag[1])
	}
	extra := overlay.Get[[]any](cluster.Document, append(component.Path, "extraVolumes")...)
	if component.Name == etcdPod {
		flags, extra = append(flags, "--data-dir="+etcdFolder), []any{overlay.Document{"name": "data", "hostPath": etcdFolder, "mountPath": etcdFolder}}
	}
	var mounts, volumes []string
	for _, item := range extra {
		volume := item.(overlay.Document)
		mounts = append(mounts, fmt.Sprintf("{name: %s, mountPath: %s}", volume["name"], volume["mountPath"]))
		volumes = append(volumes, fmt.Sprintf("{name: %s, hostPath: {path: %s}}", volume["name"], volume["hostPath"]))
	}
	return fmt.Sprintf(`metadata: {annotations: {patches: "%.12s"}}
spec:
  containers:
  - name: %s
    image: %s
    command:
    - %s
    volumeMounts: [%s]
  volumes: [%s]
`, digest(patched), component.Name, images(cluster)[component.Name], strings.Join(append([]string{component.Name}, flags...), "\n    - "),
		strings.Join(mounts, ", "), strings.Join(volumes, ", "))
}

func render(c *call) error {
	config, err := readConfig(c.stdin)
	if err != nil {
		return err
	}
	patches := c.patches()
	if c.args[2] == "replace" {
		maps.DeleteFunc(patches, func(name, _ string) bool { return strings.Contains(name, "-installer") })
	}
	for pair := range slices.Chunk(c.args[3:], 2) {
		patches[pair[0]] = pair[1]
	}
	for _, component := range kubeadmconfig.Components() {
		c.out.WriteString(manifest(config.cluster, component, patches, c.ownFlags(component)...) + "\x00")
	}
	return nil
}

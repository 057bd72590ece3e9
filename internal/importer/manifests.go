package importer

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"installer/internal/component/controlplane"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// describeComponent writes what the control planes share, and a patch for the flags that only some have.
func (s *survey) describeComponent(component kubeadmconfig.Component) {
	path := slices.Concat([]string{"services", "kubeadm"}, component.Path)
	stored := overlay.Get[overlay.Document](s.live.Cluster.Document, component.Path...)
	planes := slices.DeleteFunc(slices.Clone(s.machines), func(m *machine) bool { return !m.Is(inventory.ControlPlane) })
	flags, lists := make([]overlay.Document, len(planes)), make([]overlay.Document, len(planes))
	for i, m := range planes {
		if m.plain[component.Name] != "" && m.manifests[component.Name] != "" {
			flags[i], lists[i] = s.flagsOf(m, component), s.listsOf(m, component.Name)
			continue
		}
		if m.silence == nil {
			s.toDo.on(m.Name, "its kubeadm is missing or renders no manifests, so flags that only a manifest has were not read")
		}
		flags[i] = overlay.Copy(s.live.Cluster.Flags(component))
		lists[i] = overlay.Document{"extraVolumes": stored["extraVolumes"], "extraEnvs": stored["extraEnvs"]}
	}
	ours := overlay.Copy(overlay.Get[overlay.Document](s.ours.Services.Kubeadm, component.Path...))
	shared := takeShared(flags)
	maps.DeleteFunc(shared, func(name string, value any) bool {
		return reflect.DeepEqual(value, overlay.Get[any](ours, "extraArgs", name)) &&
			reflect.DeepEqual(value, overlay.Get[any](stored, "extraArgs", name))
	})
	put(s.root, shared, append(path, "extraArgs")...)

	common := takeShared(lists)
	volumes := slices.DeleteFunc(slices.Clone(overlay.Get[[]any](common, "extraVolumes")), func(volume any) bool {
		return overlay.HasItem(overlay.Get[[]any](ours, "extraVolumes"), volume)
	})
	put(s.root, volumes, append(path, "extraVolumes")...)
	put(s.root, common["extraEnvs"], append(path, "extraEnvs")...)

	var patches []any
	byText := map[string]overlay.Document{}
	for i, m := range planes {
		for _, field := range slices.Sorted(maps.Keys(chosen(lists[i]))) {
			s.leftAlone.on(m.Name, "the %s of %s, which differ between the control planes", field, component.Name)
		}
		if text := overlay.Text(flags[i]); len(flags[i]) > 0 {
			if byText[text] == nil {
				byText[text] = overlay.Document{"patch": flags[i]}
				patches = append(patches, byText[text])
			}
			byText[text]["nodes"] = append(overlay.Get[[]any](byText[text], "nodes"), m.Name)
		}
	}
	put(s.root, patches, "services", "kubeadm_patches", component.Key)
}

// flagsOf returns the flags of a manifest that kubeadm would not give it by itself.
func (s *survey) flagsOf(m *machine, component kubeadmconfig.Component) overlay.Document {
	manifest := m.manifests[component.Name]
	flags := manifest.Flags()
	own := overlay.Document{}
	for _, name := range manifest.FlagsThatDiffer(m.plain[component.Name]) {
		value := flags[name]
		ownAddress := name == "bind-address" && component.Name == controlplane.APIServer && m.Is(inventory.Balancer) &&
			value == m.InternalAddress.String()
		switch {
		case value == nil:
			s.leftAlone.on(m.Name, "%s runs without --%s, which kubeadm would give it", component.Name, name)
		case value == "" && !strings.Contains(string(manifest), "--"+name+"="): // the file cannot spell it so
			s.leftAlone.on(m.Name, "the flag --%s of %s, which has no value", name, component.Name)
		case !ownAddress:
			own[name] = value
		}
	}
	return own
}

// listsOf returns a manifest's own volumes and variables, and notes what else sets it apart.
func (s *survey) listsOf(m *machine, component string) overlay.Document {
	pod, container := parsePod(m.manifests[component], component)
	plainPod, plain := parsePod(m.plain[component], component)
	volumes, variables := m.manifests[component].ExtrasOver(m.plain[component])
	volumes = slices.DeleteFunc(volumes, func(item any) bool { // kubeadm mounts those that a host had at the time
		volume, _ := item.(overlay.Document)
		return slices.Contains(authorityVolumes, overlay.Get[string](volume, "name"))
	})
	if !m.manifests[component].KeepsImageOver(m.plain[component]) {
		s.toDo.on(m.Name, "keep the image %s with a kubeadm patch, since kubeadm would give %s the image %s",
			container.Image, component, plain.Image)
	}
	if len(pod.Spec.Containers) != len(plainPod.Spec.Containers) ||
		!reflect.DeepEqual(container.Resources, plain.Resources) {
		s.leftAlone.on(m.Name, "the resources or further containers of %s", component)
	}
	return overlay.Copy(overlay.Document{"extraVolumes": volumes, "extraEnvs": variables})
}

var authorityVolumes = []string{
	"etc-pki", "etc-pki-ca-trust", "etc-pki-tls-certs", "etc-ca-certificates", "usr-share-ca-certificates",
	"usr-local-share-ca-certificates",
}

func parsePod(manifest controlplane.Manifest, name string) (pod corev1.Pod, container corev1.Container) {
	_ = yaml.Unmarshal([]byte(manifest), &pod) // one that does not parse has nothing of its own
	if i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		container = pod.Spec.Containers[i]
	}
	return pod, container
}

package controlplane

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
)

// ExtrasOver returns the host volumes and the variables that a rendered manifest lacks, in the form of
// kubeadm's extraVolumes and extraEnvs.
func (m Manifest) ExtrasOver(rendered Manifest) (volumes, variables []any) {
	var pod corev1.Pod
	_ = yaml.Unmarshal([]byte(m), &pod) // one that cannot be read has none
	ours, theirs := m.container(), rendered.container()
	for _, volume := range pod.Spec.Volumes {
		named := func(mount corev1.VolumeMount) bool { return mount.Name == volume.Name }
		i := slices.IndexFunc(ours.VolumeMounts, named)
		if i < 0 || volume.HostPath == nil || ours.VolumeMounts[i].SubPath != "" ||
			slices.ContainsFunc(theirs.VolumeMounts, named) ||
			slices.Contains(rendered.MountPaths(), ours.VolumeMounts[i].MountPath) {
			continue
		}
		extra := overlay.Document{
			"name": volume.Name, "hostPath": volume.HostPath.Path, "mountPath": ours.VolumeMounts[i].MountPath,
		}
		if ours.VolumeMounts[i].ReadOnly {
			extra["readOnly"] = true
		}
		if kind := volume.HostPath.Type; kind != nil && *kind != "" {
			extra["pathType"] = string(*kind)
		}
		volumes = append(volumes, extra)
	}
	for _, variable := range ours.Env {
		if !slices.ContainsFunc(theirs.Env, func(other corev1.EnvVar) bool { return other.Name == variable.Name }) {
			variables = append(variables, overlay.Copy(overlay.Document{"": variable})[""])
		}
	}
	return volumes, variables
}

// EditsAsPatch returns a kubeadm patch that gives a rendered manifest the fields of this one, but for its flags and
// image. The name holds a digest, so that a later patch never replaces an earlier one.
func (m Manifest) EditsAsPatch(component string, rendered Manifest) ([]kubeadmconfig.Patch, error) {
	if len(m.fieldsLacking(rendered))+len(rendered.fieldsLacking(m)) == 0 {
		return nil, nil
	}
	patch, err := strategicpatch.CreateTwoWayMergeMapPatch(rendered.fields(), m.fields(), corev1.Pod{})
	if err != nil {
		return nil, fmt.Errorf("comparing the manifest of %s with kubeadm's: %w", component, err)
	}
	document := overlay.Copy(patch)
	if dropOrder(document); len(document) == 0 {
		return nil, nil
	}
	text := overlay.Text(document)
	name := fmt.Sprintf("%s-found-%.4x+strategic.yaml", component, sha256.Sum256([]byte(text)))
	return []kubeadmconfig.Patch{{Name: name, Content: text}}, nil
}

// KeepsImageOver reports whether a rendered manifest would leave this one its image, or there is nothing to compare.
func (m Manifest) KeepsImageOver(rendered Manifest) bool {
	return m == "" || rendered == "" || rendered.notOlderThan(m).Image() == m.Image()
}

// fields returns the Pod without the component's command and image.
func (m Manifest) fields() overlay.Document {
	pod, _ := overlay.Parse(string(m)) // the kubelet runs it
	delete(pod, "status")
	for _, item := range overlay.Get[[]any](pod, "spec", "containers") {
		if container, _ := item.(overlay.Document); slices.Contains(Names(), overlay.Get[string](container, "name")) {
			for _, key := range []string{"command", "args", "image"} {
				delete(container, key)
			}
		}
	}
	return pod
}

// dropOrder removes the lists by which a patch orders volumes and the like: a later kubeadm may have other items.
// That of the containers stays, since flags are patched into the first.
func dropOrder(value any) {
	switch value := value.(type) {
	case overlay.Document:
		for key, child := range value {
			if dropOrder(child); strings.HasPrefix(key, "$setElementOrder/") && !strings.HasSuffix(key, "/containers") {
				delete(value, key)
			}
		}
	case []any:
		for _, item := range value {
			dropOrder(item)
		}
	}
}

// TheirPatches returns the patches on a host that are not ours, by name.
func TheirPatches(ctx context.Context, h *host.Host) (map[string]string, error) {
	files, err := h.ReadInFolders(ctx, layout.Kubernetes, "kube-*", "etcd*")
	patches := map[string]string{}
	for file, content := range files {
		if name, found := strings.CutPrefix(file, layout.Patches+"/"); found && !strings.Contains(name, "-installer") {
			patches[name] = content
		}
	}
	return patches, err
}

// WithoutRepeats returns our patches less the flags that theirs add already. Some components refuse a value twice.
func WithoutRepeats(ours []kubeadmconfig.Patch, theirs map[string]string) (left []kubeadmconfig.Patch) {
	operations := func(text string) []any {
		var list []any
		_ = yaml.Unmarshal([]byte(text), &list) // only a JSON patch is a list
		return list
	}
	for _, patch := range ours {
		component, _, _ := strings.Cut(patch.Name, "-installer")
		var given []string
		for name, text := range theirs {
			for _, operation := range operations(text) {
				if encoded, _ := json.Marshal(operation); strings.HasPrefix(name, component) {
					given = append(given, string(encoded))
				}
			}
		}
		all := operations(patch.Content)
		needed := slices.DeleteFunc(slices.Clone(all), func(operation any) bool {
			encoded, _ := json.Marshal(operation)
			return slices.Contains(given, string(encoded))
		})
		if len(needed) == len(all) {
			left = append(left, patch)
		} else if len(needed) > 0 {
			left = append(left, kubeadmconfig.Patch{Name: patch.Name, Content: overlay.Text(needed)})
		}
	}
	return left
}

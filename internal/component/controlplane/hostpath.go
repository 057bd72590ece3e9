package controlplane

import (
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// HostPath returns where a path in the component's container lies on the host, or nothing if no host volume holds it.
func (m Manifest) HostPath(inside string) string {
	var pod corev1.Pod
	if !path.IsAbs(inside) || yaml.Unmarshal([]byte(m), &pod) != nil {
		return ""
	}
	var outside, deepest string
	for _, mount := range m.container().VolumeMounts {
		mountPath := path.Clean(mount.MountPath)
		below, holds := strings.CutPrefix(path.Clean(inside)+"/", mountPath+"/")
		for _, volume := range pod.Spec.Volumes {
			if holds && volume.Name == mount.Name && volume.HostPath != nil && len(mountPath) > len(deepest) {
				outside, deepest = path.Join(volume.HostPath.Path, mount.SubPath, below), mountPath
			}
		}
	}
	return outside
}

package controlplane

import (
	"strings"

	"installer/internal/kubeadmconfig"
)

// MountPaths returns where the component has volumes, other than those that were added for a flag's file.
func (m Manifest) MountPaths() (paths []string) {
	for _, mount := range m.container().VolumeMounts {
		if !strings.HasPrefix(mount.Name, kubeadmconfig.FileVolumePrefix) {
			paths = append(paths, mount.MountPath)
		}
	}
	return paths
}

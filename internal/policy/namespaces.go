package policy

import "installer/internal/inventory"

// labelPrefix starts the keys of a namespace's labels for Pod Security. The mode follows it.
const labelPrefix = "pod-security.kubernetes.io/"

// NamespaceLabels returns the labels that rbac.pss asks for, by namespace.
func NamespaceLabels(security inventory.PodSecurity) map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, item := range security.Namespaces {
		for name, own := range item {
			labels := map[string]string{}
			for _, profiles := range []map[string]string{security.NamespaceDefaults, own} {
				for mode, value := range profiles {
					labels[labelPrefix+mode] = value
				}
			}
			if security.Enabled() && len(labels) > 0 {
				all[name] = labels
			}
		}
	}
	return all
}

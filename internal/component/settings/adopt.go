package settings

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/policy"
)

// KeepLiveValues returns the inventory without those of our defaults for which the cluster has a value of its own,
// such as maxPods or a proxy mode. For an inherited cluster it is without all of them.
func (s Stored) KeepLiveValues(inv *inventory.Cluster) *inventory.Cluster {
	kept := *inv
	services := &kept.Services
	services.Kubeadm, services.Kubelet = overlay.Copy(services.Kubeadm), overlay.Copy(services.Kubelet)
	services.KubeProxy = overlay.Copy(services.KubeProxy)
	keepLive := func(section string, asked, live overlay.Document, e entry, path ...string) {
		if s.outranksDefault(inv, section, asked, live, e, path) {
			overlay.Set(asked, nil, path...)
		}
	}

	sections := [][]string{{"featureGates"}}
	for _, component := range kubeadmconfig.Components() {
		sections = append(sections, append(component.Path, "extraArgs"))
	}
	for _, path := range sections {
		for _, key := range keys(overlay.Get[overlay.Document](services.Kubeadm, path...)) {
			keepLive("kubeadm", services.Kubeadm, s.Cluster.Document, clusterEntry, append(path, key)...)
		}
	}
	s.keepLiveAudit(inv, services)
	if s.Inherited {
		keepLiveNames(inv, services)
	}
	if policy.Flag(s.Cluster.Document, policy.EncryptionFlag) == policy.EncryptionPath &&
		policy.Flag(services.Kubeadm, policy.EncryptionFlag) == "" {
		// Switched off, encryption keeps its key for reading.
		overlay.Set(services.Kubeadm, policy.EncryptionPath, "apiServer", "extraArgs", policy.EncryptionFlag)
	}
	sameRepository := s.Cluster.Get("imageRepository") == services.Kubeadm["imageRepository"]
	if !inv.SetByUser["registry"] || s.Inherited && sameRepository {
		keepLive("kubeadm", services.Kubeadm, s.Cluster.Document, clusterEntry, "imageRepository")
		keepLive("kubeadm", services.Kubeadm, s.Cluster.Document, clusterEntry, "dns", "imageRepository")
		if services.Kubeadm["imageRepository"] == nil && !inv.SetByUser["services.kubeadm.dns.imageRepository"] {
			overlay.Set(services.Kubeadm, nil, "dns", "imageRepository")
		}
	}
	if services.Kubeadm["imageRepository"] == nil {
		services.CRI.Config = withDefault(services.CRI.Config, inv, "sandbox_image", func(image any) any {
			return s.Cluster.Get("imageRepository") + "/" + path.Base(fmt.Sprint(image))
		})
	}
	for _, key := range keys(services.Kubelet) {
		keepLive("kubeadm_kubelet", services.Kubelet, s.Kubelet, kubeletEntry, key)
	}
	if services.Kubelet["cgroupDriver"] == nil && s.Kubelet["cgroupDriver"] != nil { // containerd has to agree with it
		services.CRI.Config = withDefault(services.CRI.Config, inv, "SystemdCgroup", func(any) any {
			return s.Kubelet["cgroupDriver"] == "systemd"
		})
	}
	keepLive("kubeadm_kube-proxy", services.KubeProxy, s.KubeProxy, kubeProxyEntry, "mode")
	keepLive("kubeadm_kube-proxy", services.KubeProxy, s.KubeProxy, kubeProxyEntry, "conntrack", "min")
	return s.keepLiveMounts(&kept)
}

// outranksDefault reports whether a value of a section is only our default, and must give way to the cluster's.
func (s Stored) outranksDefault(
	inv *inventory.Cluster, section string, asked, live overlay.Document, e entry, path []string,
) bool {
	have, name := overlay.Get[any](live, path...), path[len(path)-1]
	typed := inv.SetByUser["services."+section+"."+strings.Join(path, ".")] ||
		name == "cloud-provider" && inv.CloudProvider != ""
	ours := overlay.Get[any](s.applied[e.configMap], path...) != nil
	theirs := have != nil && have != "" && !ours && !reflect.DeepEqual(have, overlay.Get[any](asked, path...))
	return !typed && (theirs || s.Inherited && !isNeeded(inv, name))
}

// isNeeded reports whether a flag or field that the user has not typed follows from something that the user has.
func isNeeded(inv *inventory.Cluster, name string) bool {
	_, audits := policy.AuditFlags()[name]
	return audits && inv.SetByUser["services.audit.cluster_policy"] ||
		name == policy.AdmissionFlag || name == policy.EncryptionFlag ||
		name == "min" && inv.SetByUser["services.sysctl.net.netfilter.nf_conntrack_max"]
}

// keepLiveNames gives an inherited API server's certificate no name that the file does not ask for.
func keepLiveNames(inv *inventory.Cluster, services *inventory.Services) {
	public := inv.SetByUser["public_cluster_ip"] || inv.SetByUser["control_plain.external"]
	names := slices.DeleteFunc(overlay.Get[[]any](services.Kubeadm, "apiServer", "certSANs"), func(name any) bool {
		typed := inv.SetByUser[fmt.Sprint("services.kubeadm.apiServer.certSANs.", name)]
		return !typed && (!public || name != inv.PublicClusterIP)
	})
	if overlay.Set(services.Kubeadm, nil, "apiServer", "certSANs"); len(names) > 0 {
		overlay.Set(services.Kubeadm, names, "apiServer", "certSANs")
	}
}

// keepLiveAudit lets a cluster that audits in its own way keep its flags, volumes and policy, even those like ours.
func (s Stored) keepLiveAudit(inv *inventory.Cluster, services *inventory.Services) {
	live, applied := s.Cluster.Document, s.applied[clusterEntry.configMap]
	defaults := slices.DeleteFunc(keys(policy.AuditFlags()), func(flag string) bool {
		return inv.SetByUser["services.kubeadm.apiServer.extraArgs."+flag]
	})
	theirs := func(flag string) bool { return policy.Flag(live, flag) != "" && policy.Flag(applied, flag) == "" }
	ownPolicy := inv.SetByUser["services.audit.cluster_policy"]
	if s.Cluster.Rootless() || s.Inherited && !ownPolicy || slices.ContainsFunc(defaults, theirs) {
		for _, flag := range defaults {
			if flag != policy.AuditFlag || !ownPolicy || theirs(flag) {
				overlay.Set(services.Kubeadm, nil, "apiServer", "extraArgs", flag)
			}
		}
		if !ownPolicy {
			services.Audit.ClusterPolicy = nil
		}
	}

	path := []string{"apiServer", "extraVolumes"}
	foreign, volumes := foreignItems(path, live, applied, nil), policy.Volumes(services.Kubeadm)
	for _, flag := range []string{policy.AuditFlag, policy.AuditLogFlag} {
		ours := policy.AuditVolume(flag, policy.Flag(inv.Services.Kubeadm, flag))
		if file := policy.Flag(services.Kubeadm, flag); file == "" || policy.Locate(foreign, file) != "" {
			volumes = slices.DeleteFunc(volumes, func(volume any) bool { return reflect.DeepEqual(volume, ours) })
		}
	}
	if overlay.Set(services.Kubeadm, nil, path...); len(volumes) > 0 {
		overlay.Set(services.Kubeadm, volumes, path...)
	}
}

func keys(document overlay.Document) []string { return slices.Collect(maps.Keys(document)) }

// withDefault returns containerd's configuration with another value for a key, wherever that is our default.
func withDefault(config map[string]any, inv *inventory.Cluster, key string, value func(old any) any) map[string]any {
	config = maps.Clone(config)
	for table, settings := range config {
		fields, _ := settings.(map[string]any)
		if fields[key] != nil && !inv.SetByUser["services.cri.containerdConfig."+table+"."+key] {
			fields = maps.Clone(fields)
			fields[key] = value(fields[key])
			config[table] = fields
		}
	}
	return config
}

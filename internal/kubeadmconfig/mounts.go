package kubeadmconfig

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"installer/internal/catalog"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/overlay"
)

// FileVolumePrefix starts the name of each volume that is there only because a flag names a path.
const FileVolumePrefix = "installer-file-"

var (
	inputFlag = regexp.MustCompile(
		`(file|config|certificate|authority|-key|cert|-manifest|-filepath-\w+|^auth-token)$`)
	outputFlag = regexp.MustCompile(`^(audit-log-path|debug-socket-path|log-outputs)$`)
	// The container has these of its own.
	notOnHost = regexp.MustCompile(`^/(dev|proc|sys)/`)
	// These hold far more than a component should be able to change, or would hide its image's own.
	sharedFolder = regexp.MustCompile(`^(/[^/]*|/var/(run|lib)|/usr/.*|/etc/kubernetes)$`)
)

// NamesPaths reports whether a flag can name a file that the component reads or writes.
func NamesPaths(name string) bool { return inputFlag.MatchString(name) || Writes(name) }

// Writes reports whether a flag names a log or a socket, which the component creates.
func Writes(name string) bool { return outputFlag.MatchString(name) }

// PathsIn returns the host's paths in one value of a flag.
func PathsIn(name, value string) (paths []string) {
	parts := []string{value}
	switch name {
	case "tls-sni-cert-key": // CERTIFICATE,KEY:DOMAIN,DOMAIN
		pair, _, _ := strings.Cut(value, ":")
		parts = strings.Split(strings.ReplaceAll(pair, " ", ""), ",")
	case "log-outputs", "auth-token": // the latter is jwt,pub-key=FILE,priv-key=FILE
		parts = strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == '=' })
	}
	for _, part := range parts {
		if NamesPaths(name) && path.IsAbs(part) && !notOnHost.MatchString(path.Clean(part)) {
			paths = append(paths, path.Clean(part))
		}
	}
	return paths
}

// Holds reports whether a path is at or below one of the mount paths.
func Holds(mounts []string, file string) bool {
	return slices.ContainsFunc(mounts, func(mount string) bool {
		return strings.HasPrefix(file+"/", path.Clean(mount)+"/")
	})
}

// Mounts returns the paths at which a component has the host's files: by kubeadm's choice, and by extraVolumes.
func (c Cluster) Mounts(component Component) []string {
	version, _, _ := catalog.ParseVersion(c.Get("kubernetesVersion")) // an unusable one has its own message
	mounts := append(catalog.KubeadmCAFolders(version.Minor), layout.PKI)
	switch component.Name {
	case "etcd":
		return []string{layout.PKI + "/etcd", cmp.Or(c.Get("etcd", "local", "dataDir"), "/var/lib/etcd")}
	case "kube-apiserver":
		for _, field := range []string{"caFile", "certFile", "keyFile"} {
			mounts = append(mounts, path.Dir(c.Get("etcd", "external", field)))
		}
	case "kube-controller-manager":
		mounts = append(mounts, layout.Kubernetes+"/controller-manager.conf")
	case "kube-scheduler":
		mounts = []string{layout.Kubernetes + "/scheduler.conf"}
	}
	for _, volume := range overlay.Get[[]any](c.Document, component.volumesPath()...) {
		mounts = append(mounts, volumeField(volume, "mountPath"))
	}
	return mounts
}

func (c Component) volumesPath() []string { return append(slices.Clone(c.Path), "extraVolumes") }

func volumeField(item any, key string) string {
	volume, _ := item.(overlay.Document)
	return overlay.Get[string](volume, key)
}

// FileVolume returns the entry of extraVolumes for a path that a flag names, or nil if none is safe. An input is
// mounted alone and read-only. A log or a socket needs its folder, since the component replaces it.
func FileVolume(name, file string) overlay.Document {
	volume := overlay.Document{"readOnly": true, "pathType": "File"}
	if Writes(name) {
		volume, file = overlay.Document{"pathType": "DirectoryOrCreate"}, path.Dir(file)
	}
	if file == "/" || Writes(name) && sharedFolder.MatchString(file) {
		return nil
	}
	volume["name"] = fmt.Sprintf("%s%.5x", FileVolumePrefix, sha256.Sum256([]byte(file)))
	volume["hostPath"], volume["mountPath"] = file, file
	return volume
}

// DecidesReading reports whether reads looks at a flag.
func DecidesReading(name string) bool {
	return slices.Contains([]string{
		"cloud-provider", "external-cloud-volume-plugin", "enable-leader-migration", "audit-policy-file", "config",
		"discovery-endpoints",
	}, name)
}

// reads reports whether a component with these flags opens the file that one of them names. A file that it ignores
// may well be missing, and a volume for it would keep the Pod from starting.
func reads(component Component, name string, all overlay.Document) bool {
	value := func(wanted string) (last string) {
		for spelt, given := range all {
			if values := FlagValues(given); catalog.FlagName(component.Name, spelt) == wanted && len(values) > 0 {
				last = values[len(values)-1]
			}
		}
		return last
	}
	switch name {
	case "cloud-config": // only an in-tree provider has a configuration
		provider := value("cloud-provider")
		return provider != "" && (provider != "external" || value("external-cloud-volume-plugin") != "")
	case "leader-migration-config":
		enabled, _ := strconv.ParseBool(value("enable-leader-migration"))
		return enabled
	case "audit-webhook-config-file":
		return value("audit-policy-file") != ""
	case "kubeconfig":
		return component.Name != "kube-scheduler" || value("config") == ""
	case "discovery-cacert", "discovery-cert", "discovery-key":
		return value("discovery-endpoints") != ""
	}
	return true
}

// MissingVolumes returns a FileVolume for each path that a component's flags have it use, and none of the mounts holds.
func MissingVolumes(component Component, flags overlay.Document, mounts []string) []any {
	return missingVolumes(component, flags, flags, mounts)
}

// missingVolumes is MissingVolumes for some of all the flags.
func missingVolumes(component Component, flags, all overlay.Document, mounts []string) (volumes []any) {
	for _, spelt := range slices.Sorted(maps.Keys(flags)) {
		name := catalog.FlagName(component.Name, spelt)
		if !reads(component, name, all) {
			continue
		}
		for _, value := range FlagValues(flags[spelt]) {
			for _, file := range PathsIn(name, value) {
				if volume := FileVolume(name, file); volume != nil && !Holds(mounts, file) {
					volumes, mounts = append(volumes, volume), append(slices.Clip(mounts), volumeField(volume, "mountPath"))
				}
			}
		}
	}
	return volumes
}

// patchedVolumes returns the volumes that extraVolumes cannot have: those for one node's flags, and all of etcd's.
func (c Cluster) patchedVolumes(inv *inventory.Cluster, node inventory.Node, component Component) []any {
	flags := NodeFlags(inv, node, component)
	all := overlay.Merge(c.With(inv.Services.Kubeadm).Flags(component), nil, flags)
	if component.Name == "etcd" {
		flags = all
	}
	return missingVolumes(component, flags, all, slices.Concat(c.Mounts(component), inv.Mounted[component.Name]))
}

// volumesPatch returns the strategic patch with the effect of these extraVolumes.
func volumesPatch(component Component, extra []any) overlay.Document {
	var volumes, mounts []any
	for _, volume := range extra {
		name, place, kind := volumeField(volume, "name"), volumeField(volume, "hostPath"), volumeField(volume, "pathType")
		volumes = append(volumes, overlay.Document{"name": name, "hostPath": overlay.Document{"path": place, "type": kind}})
		mounts = append(mounts, overlay.Document{"name": name, "mountPath": place, "readOnly": kind == "File"})
	}
	container := overlay.Document{"name": component.Name, "volumeMounts": mounts}
	return overlay.Document{"spec": overlay.Document{"containers": []any{container}, "volumes": volumes}}
}

// MountsFiles reports whether an inventory gives a control plane any FileVolume.
func MountsFiles(inv *inventory.Cluster, node inventory.Node) bool {
	config := FromInventory(inv)
	return slices.ContainsFunc(Components(), func(component Component) bool {
		return slices.ContainsFunc(overlay.Get[[]any](config.Document, component.volumesPath()...), isFileVolume) ||
			len(config.patchedVolumes(inv, node, component)) > 0
	})
}

func isFileVolume(volume any) bool {
	return strings.HasPrefix(volumeField(volume, "name"), FileVolumePrefix)
}

// KeepMounts returns the inventory without the file volumes that a running cluster has no need of, since a component
// already has volumes of others at these mount paths.
func KeepMounts(inv *inventory.Cluster, component Component, mounts []string) *inventory.Cluster {
	kept := *inv
	kept.Mounted = map[string][]string{}
	maps.Copy(kept.Mounted, inv.Mounted)
	kept.Mounted[component.Name] = slices.Concat(inv.Mounted[component.Name], mounts)
	kept.Services.Kubeadm = overlay.Copy(inv.Services.Kubeadm)
	config := Cluster{Document: kept.Services.Kubeadm}
	volumes := overlay.Get[[]any](config.Document, component.volumesPath()...)
	if len(volumes) == 0 {
		return &kept
	}
	volumes = slices.DeleteFunc(volumes, isFileVolume)
	overlay.Set(config.Document, volumes, component.volumesPath()...)
	mounts = slices.Concat(config.Mounts(component), kept.Mounted[component.Name])
	config.setVolumes(component, append(volumes, MissingVolumes(component, config.Flags(component), mounts)...))
	return &kept
}

func (c Cluster) setVolumes(component Component, volumes []any) {
	if overlay.Set(c.Document, nil, component.volumesPath()...); len(volumes) > 0 {
		overlay.Set(c.Document, volumes, component.volumesPath()...)
	}
}

// keepReachable mounts the files that the flags name, and that kubeadm stops mounting at a later version.
func (c Cluster) keepReachable(version catalog.Version) (changes []string) {
	for _, component := range Components()[1:] {
		for _, volume := range MissingVolumes(component, c.Flags(component), c.At(version).Mounts(component)) {
			if file := volumeField(volume, "mountPath"); Holds(c.Mounts(component), file) {
				c.setVolumes(component, append(overlay.Get[[]any](c.Document, component.volumesPath()...), volume))
				changes = append(changes, fmt.Sprintf("+ %s volume %s", component.Name, file))
			}
		}
	}
	return changes
}

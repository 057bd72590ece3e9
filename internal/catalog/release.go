package catalog

import (
	"slices"
	"time"
)

// Command is a kubeadm command that runs in phases.
type Command string

// The commands.
const (
	Init         Command = "init"
	Join         Command = "join"
	UpgradeApply Command = "upgrade apply"
	UpgradeNode  Command = "upgrade node"
)

// Release describes one minor.
type Release struct {
	Minor  Minor
	Newest Version
	// Ends is the last day of upstream's support, such as 2026-10-27.
	Ends string
	// KubeadmAPI is the version of kubeadm's configuration to write: v1beta3 or v1beta4.
	KubeadmAPI string
	// Etcd, CoreDNS and Pause are image tags of a late patch. Only a node's kubeadm knows those of its own patch.
	Etcd, CoreDNS, Pause string
	Crictl               string
	// RefusesCgroupV1 says that the kubelet needs failCgroupV1: false on such a host.
	RefusesCgroupV1 bool
	// LeastKernel, if set, is the oldest Linux that passes kubeadm's check of the system.
	LeastKernel string
	// UpgradeVerifiesSystem says that kubeadm makes that check in an upgrade too.
	UpgradeVerifiesSystem bool
	// UpgradeNeedsInstanceConfig says that kubeadm's upgrade fails on a node without the kubelet's instance-config.yaml.
	UpgradeNeedsInstanceConfig bool
	// Phases includes sub-phases, such as addon/kube-proxy.
	Phases map[Command][]string
}

// Of describes a minor. For one that is not in Minors, only Minor is set.
func Of(minor Minor) Release {
	t := data()
	for _, row := range t.Releases {
		if row.Minor != minor {
			continue
		}
		newest := Version{Minor: minor, Patch: row.Patch}
		tags, _ := TagsOf(newest)
		release := Release{
			Minor: minor, Newest: newest, Ends: row.Ends, KubeadmAPI: "v1beta3",
			Etcd: tags.Etcd, CoreDNS: tags.CoreDNS, Pause: tags.Pause, Crictl: row.Crictl,
			RefusesCgroupV1:       t.RefusesCgroupV1.holds(minor),
			UpgradeVerifiesSystem: t.UpgradeVerifiesSystem.holds(minor), Phases: map[Command][]string{},
			UpgradeNeedsInstanceConfig: t.UpgradeNeedsInstanceConfig.holds(minor),
		}
		if t.KubeadmV1beta4.holds(minor) {
			release.KubeadmAPI = "v1beta4"
		}
		if t.LeastKernel.holds(minor) {
			release.LeastKernel = t.LeastKernel.Version
		}
		for command, groups := range t.Phases {
			if phases := groups.at(minor); phases != nil {
				release.Phases[command] = phases
			}
		}
		return release
	}
	return Release{Minor: minor}
}

// Ended reports whether upstream's support is over on a day.
func (r Release) Ended(today time.Time) bool { return today.UTC().Format(time.DateOnly) > r.Ends }

// SkipPhases keeps those of the wanted phases that the command has in this release.
func (r Release) SkipPhases(command Command, wanted []string) []string {
	var kept []string
	for _, phase := range wanted {
		if slices.Contains(r.Phases[command], phase) {
			kept = append(kept, phase)
		}
	}
	return kept
}

// Download is a file on the upstream project's site. In both URLs, ${arch} stands for amd64 or arm64.
type Download struct {
	Version string
	URL     string
	// ChecksumURL holds lines of a SHA-256 and a file name, and may list several files.
	ChecksumURL string
}

// CNIPlugins returns the archive of the reference CNI plugins.
func CNIPlugins() Download { return data().Downloads.CNI }

// FirstV1beta4 returns the first minor whose kubeadm is given v1beta4.
func FirstV1beta4() Minor { return data().KubeadmV1beta4.From }

// FirstWith returns the first minor that has a key type, a kube-proxy mode or a field, or zero if every known one does.
func FirstWith(feature string) Minor { return data().FirstWith[feature] }

// FirstWithout returns the first minor that no longer takes a value, or zero.
func FirstWithout(feature string) Minor { return data().FirstWithout[feature] }

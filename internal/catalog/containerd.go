package catalog

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

//go:embed containerd.yaml
var containerdSource []byte

var containerdData = embedded[struct {
	Minimum, PullsByTransfer, ReadsLogins string
	Minors                                []struct {
		Minor     Minor
		Supported []string
	}
	Archive, Runc   siteDownload
	ArchiveFollows  []string
	RemovedSettings []ContainerdSetting
}](containerdSource)

type siteDownload struct {
	Download
	Site string
}

func (d siteDownload) at(mirror string) Download {
	if mirror = strings.TrimRight(mirror, "/"); mirror != "" {
		d.URL, d.ChecksumURL = mirror+strings.TrimPrefix(d.URL, d.Site), mirror+strings.TrimPrefix(d.ChecksumURL, d.Site)
	}
	return d.Download
}

// ContainerdArchive returns the static containerd build, whose archive holds a bin folder, at a mirror or upstream.
func ContainerdArchive(mirror string) Download { return containerdData().Archive.at(mirror) }

// RuncBinary returns the runc that goes with ContainerdArchive.
func RuncBinary(mirror string) Download { return containerdData().Runc.at(mirror) }

// Containerd is a version of containerd, such as 1.7.24. Any other text is older than all versions.
type Containerd string

var upstreamVersion = regexp.MustCompile(`\d+\.\d+\.\d+`)

// ContainerdIn finds the version in a program's output, or in a package's version such as 1:1.7.24~ds1-6.
func ContainerdIn(text string) Containerd { return Containerd(upstreamVersion.FindString(text)) }

func (c Containerd) atLeast(other string) bool {
	parsed, err := version.ParseGeneric(string(c))
	return err == nil && parsed.AtLeast(version.MustParseGeneric(other))
}

func (c Containerd) series() string { return string(c[:max(0, strings.LastIndex(string(c), "."))]) }

// ContainerdMinimum returns the oldest containerd that a kubelet works with.
func ContainerdMinimum() string { return containerdData().Minimum }

// Works reports whether a kubelet can use it at all.
func (c Containerd) Works() bool { return c.atLeast(ContainerdMinimum()) }

// ContainerdSupported returns the first patch of each series that upstream supports with a minor, oldest first.
func ContainerdSupported(minor Minor) []string {
	rows := containerdData().Minors
	found := rows[0].Supported
	for _, row := range rows {
		if row.Minor <= minor {
			found = row.Supported
		}
	}
	return found
}

// Supports reports whether upstream supports it with a minor.
func (c Containerd) Supports(minor Minor) bool {
	firsts := ContainerdSupported(minor)
	return c.atLeast(firsts[len(firsts)-1]) || slices.ContainsFunc(firsts, func(first string) bool {
		return c.series() == Containerd(first).series() && c.atLeast(first)
	})
}

// LeadsToArchive reports whether upstream supports a move from it straight to the archive's version.
func (c Containerd) LeadsToArchive() bool {
	return slices.Contains(containerdData().ArchiveFollows, c.series())
}

// PullsByTransfer reports whether its CRI plugin pulls through the transfer service unless told otherwise.
func (c Containerd) PullsByTransfer() bool { return c.atLeast(containerdData().PullsByTransfer) }

// ReadsLogins reports whether it is known to take logins from registry.configs.
func (c Containerd) ReadsLogins() bool {
	last := containerdData().ReadsLogins
	return !c.atLeast(last) || c.series() == last
}

// ContainerdSetting is a setting of the CRI plugin's table that is gone from a version on.
type ContainerdSetting struct {
	Gone string
	// Key is dotted, and "*" in it is any name.
	Key string
	// Values, if there are any, are all that is gone.
	Values  []string
	Instead string
}

// Lacks returns the settings that an earlier containerd had.
func (c Containerd) Lacks() []ContainerdSetting {
	removed := slices.Clone(containerdData().RemovedSettings)
	return slices.DeleteFunc(removed, func(s ContainerdSetting) bool { return !c.atLeast(s.Gone) })
}

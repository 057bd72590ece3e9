// Package catalog holds what the installer knows about each Kubernetes version.
package catalog

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// Minor is a Kubernetes minor release: 31 stands for 1.31.
type Minor int

func (m Minor) String() string { return fmt.Sprintf("1.%d", int(m)) }

// Version is one Kubernetes release.
type Version struct {
	Minor      Minor
	Patch      int
	PreRelease string
}

// String returns the release's tag, such as v1.31.4.
func (v Version) String() string {
	tag := fmt.Sprintf("v%s.%d", v.Minor, v.Patch)
	if v.PreRelease != "" {
		tag += "-" + v.PreRelease
	}
	return tag
}

// MarshalText returns the release's tag.
func (v Version) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText reads what ParseVersion does.
func (v *Version) UnmarshalText(text []byte) (err error) {
	*v, _, err = ParseVersion(string(text))
	return err
}

// Compare returns -1, 0 or 1 as v is older than, the same as or newer than other. A pre-release precedes its release.
func (v Version) Compare(other Version) int {
	if order := cmp.Or(cmp.Compare(v.Minor, other.Minor), cmp.Compare(v.Patch, other.Patch)); order != 0 || v == other {
		return order
	}
	if version.MustParseSemantic(v.String()).LessThan(version.MustParseSemantic(other.String())) {
		return -1
	}
	return 1
}

var versionSyntax = regexp.MustCompile(`^v?(\d{1,4})\.(0|[1-9]\d{0,3})` +
	`(?:\.(0|[1-9]\d{0,3})(?:-((?:alpha|beta|rc)\.(?:0|[1-9]\d{0,3})))?)?$`)

// ParsePatch reads one of the minor's patches from the text of a file such as stable-1.31.txt.
func (m Minor) ParsePatch(text string) (v Version, valid bool) {
	v, bareMinor, err := ParseVersion(strings.TrimSpace(text))
	return v, err == nil && !bareMinor && v.Minor == m
}

// ParseVersion reads v1.31.4, 1.31.4, v1.33.0-rc.1 or a bare minor such as 1.30, which gets its newest known patch.
func ParseVersion(text string) (v Version, bareMinor bool, err error) {
	parts := versionSyntax.FindStringSubmatch(text)
	if parts == nil {
		return Version{}, false, fmt.Errorf("%q is not a Kubernetes version; write one like %s or %s",
			text, Default(), Default().Minor)
	}
	number, _ := strconv.Atoi(parts[2])
	minor, known := Minor(number), Minors()
	if parts[1] != "1" || !slices.Contains(known, minor) {
		return Version{}, false, fmt.Errorf("version %s is not supported; this installer knows Kubernetes %s to %s",
			text, known[0], known[len(known)-1])
	}
	if parts[3] == "" {
		return Of(minor).Newest, true, nil
	}
	patch, _ := strconv.Atoi(parts[3])
	return Version{Minor: minor, Patch: patch, PreRelease: parts[4]}, false, nil
}

// Minors returns every known minor, oldest first.
func Minors() []Minor {
	var minors []Minor
	for _, release := range data().Releases {
		minors = append(minors, release.Minor)
	}
	return minors
}

// Default returns the version of an inventory that names none.
func Default() Version { return Of(data().DefaultMinor).Newest }

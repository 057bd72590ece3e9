// Package catalog holds what the installer knows about each Kubernetes version.
package catalog

import "fmt"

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

package catalog

import _ "embed"

//go:embed containerd.yaml
var containerdSource []byte

var containerdData = embedded[struct {
	Minors        []Containerd
	Archive, Runc Download
}](containerdSource)

// Containerd says which containerd goes with a minor.
type Containerd struct {
	Minor Minor
	// Minimum is the oldest containerd that the kubelet can work with.
	Minimum     string
	Recommended string
}

// ContainerdFor returns the row of a minor, or else of the last one before it that has a row.
func ContainerdFor(minor Minor) (found Containerd) {
	for _, row := range containerdData().Minors {
		if row.Minor <= minor {
			found = row
		}
	}
	return found
}

// ContainerdArchive returns the static containerd build, whose archive holds a bin folder.
func ContainerdArchive() Download { return containerdData().Archive }

// RuncBinary returns the runc that goes with ContainerdArchive.
func RuncBinary() Download { return containerdData().Runc }

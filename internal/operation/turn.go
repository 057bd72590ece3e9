package operation

import (
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/resource"
)

// The kinds of change that a node is tested after.
const (
	PackagesTurn   = "packages"
	RuntimeTurn    = "containerd"
	KubeletTurn    = "kubelet"
	StaticPodsTurn = "static-pods"
	UpgradeTurn    = "upgrade"
	RebootTurn     = "reboot"
	PatchTurn      = "patch-os"
)

// Turn is the record that a host has from the start of such a change until it has passed its tests, or is put back.
func Turn(h *host.Host, kind string) *resource.Previous {
	return resource.NewPrevious(h, layout.Turn+kind)
}

package kubelet

import (
	"installer/internal/host"
	"installer/internal/overlay"
)

// Sources returns the configuration file of a host's kubelet and, if the host is inherited, its flags.
func Sources(h *host.Host) (config string, flags overlay.Document) {
	return configPathOn(h), flagsOf(h.Facts.KubeletCommand)
}

package containerd

import (
	"context"
	"fmt"
	"strings"

	"installer/internal/catalog"
	"installer/internal/host"
	"installer/internal/remote"
)

const printVersion = `! command -v "$1" >/dev/null || "$1" --version`

// Version returns the version of the host's containerd, or nothing if it has none.
func Version(ctx context.Context, h *host.Host) (catalog.Containerd, error) {
	output, err := h.Query(ctx, versionCommand(h.Program(name).Executable))
	return catalog.ContainerdIn(output), err
}

func versionCommand(executable string) remote.Cmd {
	return remote.Script("containerd-version", printVersion, executable)
}

// ArchiveVersion returns the containerd that upstream's archive holds.
func ArchiveVersion() catalog.Containerd {
	return catalog.Containerd(catalog.ContainerdArchive("").Version)
}

// Advice says what is wrong with a containerd for a minor, or nothing if upstream supports it.
func Advice(containerd catalog.Containerd, minor catalog.Minor) string {
	switch {
	case containerd == "":
		return "the host has no containerd"
	case !containerd.Works():
		return fmt.Sprintf("containerd %s is too old for Kubernetes %s, which needs %s or later",
			containerd, minor, catalog.ContainerdMinimum())
	case !containerd.Supports(minor):
		return fmt.Sprintf("containerd %s is not one that its maintainers support with Kubernetes %s (%s+)",
			containerd, minor, strings.Join(catalog.ContainerdSupported(minor), "+, "))
	}
	return ""
}

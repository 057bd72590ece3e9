package trial

import (
	"context"
	_ "embed"
	"net/netip"
	"strings"

	"installer/internal/host"
	"installer/internal/remote"
)

//go:embed address.sh
var addressScript string

func address(ctx context.Context, h *host.Host, args ...string) (string, error) {
	output, err := h.Run(ctx, remote.Script("trial address", addressScript, args...))
	return strings.TrimSpace(output), err
}

// Hold puts an address on an interface, for a minute at most.
func Hold(ctx context.Context, h *host.Host, ip netip.Addr, device string) error {
	_, err := address(ctx, h, "hold", ip.String(), device)
	return err
}

// Release takes away what Hold has added, and reports whether the host has the address apart from that.
func Release(ctx context.Context, h *host.Host, ip netip.Addr) (own bool, err error) {
	output, err := address(ctx, h, "release", ip.String())
	return output == "own", err
}

// Forget makes a host ask anew who has an address, and returns the hardware address that it knew, if any.
func Forget(ctx context.Context, h *host.Host, ip netip.Addr) (hardware string, err error) {
	output, err := address(ctx, h, "forget", ip.String())
	hardware, _, _ = strings.Cut(output, "\n")
	return hardware, err
}

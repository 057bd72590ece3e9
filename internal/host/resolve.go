package host

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/remote"
)

// Resolve returns the addresses that a name has on the host, if any.
func (h *Host) Resolve(ctx context.Context, name string) (addresses []netip.Addr, err error) {
	output, err := h.Query(ctx, remote.Script("resolve", `getent ahosts "$1" || true`, name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.Name, err)
	}
	for _, word := range strings.Fields(output) {
		if address, err := netip.ParseAddr(word); err == nil && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

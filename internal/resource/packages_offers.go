package resource

import (
	"context"
	_ "embed"

	"installer/internal/host"
	"installer/internal/remote"
)

//go:embed packages_offers.sh
var offersScript string

// Offers is Offered for a preflight: it leaves the host's package lists as they are. With fresh, it asks the repositories themselves.
func Offers(ctx context.Context, h *host.Host, fresh bool, names ...string) (map[string]string, error) {
	lists := "cached"
	if fresh {
		lists = "fresh"
	}
	output, err := h.Query(ctx, h.Outbound(remote.Script("offers", offersScript, append([]string{string(h.Facts.Family), lists}, names...)...)))
	return parseOffers(output), err
}

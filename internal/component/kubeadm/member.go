package kubeadm

import (
	"context"
	"strings"

	"installer/internal/host"
	"installer/internal/layout"
)

// ReadState returns a function that reads anew how far a host is in a cluster: its State's Joining and KubeletConf.
func ReadState(h *host.Host) func(context.Context) (host.State, error) {
	joining, conf := h.Probe(host.Cat(joiningPath)), h.Probe(host.Cat(layout.KubeletConf))
	return func(ctx context.Context) (host.State, error) {
		found, err := h.ReadAll(ctx, joining, conf)
		if err != nil {
			return host.State{}, err
		}
		return host.State{Joining: strings.TrimSpace(found[0]), KubeletConf: found[1] != ""}, nil
	}
}

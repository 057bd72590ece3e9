package trial

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"strconv"
	"strings"

	"installer/internal/host"
	"installer/internal/remote"
)

//go:embed listeners.sh
var listenersScript string

const (
	// Process is what a listener is called in a host's list of sockets.
	Process = "installer-trial"
	// lifeSeconds is how long a listener outlasts a run that is killed.
	lifeSeconds = 300
)

// ErrExpired means that silence or a refusal at a listener's port proves nothing.
var ErrExpired = errors.New("a listener ended before the test of the network did")

func listeners(sockets ...string) remote.Cmd {
	return remote.Script("listeners", listenersScript, append([]string{strconv.Itoa(lifeSeconds)}, sockets...)...)
}

// Listen replaces a host's listeners, and returns the sockets that another program has.
func Listen(ctx context.Context, h *host.Host, sockets []Socket) (busy []Socket, err error) {
	var names []string
	for _, s := range sockets {
		names = append(names, string(s.Kind)+"/"+s.Address.String())
	}
	output, err := h.Run(ctx, listeners(names...))
	for line := range strings.Lines(output) {
		if name, found := strings.CutPrefix(strings.TrimSpace(line), "busy "); found && slices.Contains(names, name) {
			busy = append(busy, sockets[slices.Index(names, name)])
		}
	}
	return busy, err
}

// Stop ends a host's listeners, and returns the names of the hosts whose datagrams they got.
func Stop(ctx context.Context, h *host.Host) (heard []string, err error) {
	output, err := h.Run(ctx, listeners())
	for line := range strings.Lines(output) {
		if name, found := strings.CutPrefix(strings.TrimSpace(line), "heard "); found {
			heard = append(heard, name)
		} else if name == "expired" {
			err = ErrExpired
		}
	}
	return heard, err
}

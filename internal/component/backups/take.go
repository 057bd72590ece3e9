package backups

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

// bucketFailed is the script's exit code if only the bucket has failed.
const bucketFailed = 3

// asProof, in place of an occasion, takes an ordinary backup that displaces none unless the bucket has taken it.
const asProof = "--proof"

// Take has a control plane take a backup now, and returns its name. It does so with an error too, if the backup is on
// the host and only the bucket has failed.
func Take(ctx context.Context, h *host.Host, occasion string) (name string, err error) {
	engine.Note(ctx, "taking a backup on %s", h.Name)
	output, err := h.Run(ctx, remote.Script("take backup", `exec sh "$@"`, scriptPath, occasion))
	exit, failed := errors.AsType[*remote.ExitError](err)
	switch {
	case failed && exit.Code == bucketFailed:
		return strings.TrimSpace(output), errors.New(strings.TrimSpace(exit.Output))
	case failed:
		return "", fmt.Errorf("no backup was taken: %s", strings.TrimSpace(exit.Output))
	case err != nil:
		return "", err
	}
	return strings.TrimSpace(output), nil
}

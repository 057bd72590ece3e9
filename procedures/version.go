package procedures

import (
	"context"
	"errors"

	"installer/enrichment"
	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/resource"
)

// writeVersion keeps the inventory's file true. The cluster has its version by now, so a file that cannot be edited is no failure.
func writeVersion(path string, version catalog.Version) engine.Action {
	return resource.Once(engine.Change{Kind: "file", Name: path, Summary: "set the version to " + version.String(), Quiet: true}, func(ctx context.Context) error {
		if err := enrichment.SetVersion(path, version); errors.Is(err, enrichment.ErrEditByHand) {
			engine.Warn(ctx, "%v", err)
		} else if err != nil {
			engine.Warn(ctx, "set %s to %s in %s, which could not be written: %v", versionKey, version, path, err)
		}
		return nil
	})
}

package operation

import (
	"context"
	"encoding/json"
	"fmt"

	"installer/internal/cluster"
	"installer/internal/host"
)

const recordFormat = 1

// Copy heads a record of which every control plane has a copy.
type Copy struct {
	Format int `json:"format"`
	// Serial grows with every write, so the newest copy is the one that counts.
	Serial int `json:"serial"`
}

func (c *Copy) head() *Copy { return c }

type copied[T any] interface {
	*T
	head() *Copy
}

func readNewest[T any, P copied[T]](ctx context.Context, c *cluster.Cluster, path string) (T, error) {
	return newestOf[T, P](ctx, c, path, func(ctx context.Context, h *host.Host) (string, error) {
		return h.ReadFile(ctx, path)
	})
}

// newestInFacts is readNewest for a record that the facts include, and costs no round trip.
func newestInFacts[T any, P copied[T]](
	ctx context.Context, c *cluster.Cluster, path string, text func(host.Facts) string,
) (T, error) {
	return newestOf[T, P](ctx, c, path, func(_ context.Context, h *host.Host) (string, error) {
		return text(h.Facts), nil
	})
}

func newestOf[T any, P copied[T]](
	ctx context.Context, c *cluster.Cluster, path string, read func(context.Context, *host.Host) (string, error),
) (newest T, err error) {
	copies, err := cluster.Gather(ctx, c.ControlPlanes(), func(ctx context.Context, h *host.Host) (record T, err error) {
		text, err := read(ctx, h)
		if err != nil || text == "" {
			return record, err
		}
		if err := json.Unmarshal([]byte(text), &record); err != nil {
			return record, fmt.Errorf("%s: %w", path, err)
		}
		if format := P(&record).head().Format; format != recordFormat {
			err = fmt.Errorf("%s has format %d, which a newer installer wrote; use that one", path, format)
		}
		return record, err
	})
	for _, record := range copies {
		if P(&record).head().Serial > P(&newest).head().Serial {
			newest = record
		}
	}
	return newest, err
}

func update[T any, P copied[T]](ctx context.Context, c *cluster.Cluster, path string, edit func(P)) error {
	record, err := readNewest[T, P](ctx, c, path)
	if err != nil {
		return err
	}
	edit(&record)
	head := P(&record).head()
	head.Format, head.Serial = recordFormat, head.Serial+1
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return cluster.Each(ctx, c.ControlPlanes(), func(h *host.Host) error {
		return h.Write(ctx, path, 0o644, string(text)+"\n")
	})
}

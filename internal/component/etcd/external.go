package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"installer/internal/host"
	"installer/internal/inventory"
)

// ErrNoGateway says that no endpoint of an external etcd offers what a snapshot is taken through.
var ErrNoGateway = errors.New(
	"the external etcd does not serve its JSON gateway to the API server's client certificate")

// SurveyExternal asks each endpoint about itself, from a control plane and as its API server would.
func SurveyExternal(ctx context.Context, h *host.Host, external inventory.ExternalEtcd) (Cluster, error) {
	urls := external.HTTPEndpoints
	if len(urls) == 0 {
		urls = external.Endpoints
	}
	members := make([]Surveyed, len(urls))
	var group sync.WaitGroup
	for i, url := range urls {
		group.Go(func() {
			g, member := externalGateway(h, external, url), &members[i]
			member.Name, member.Host = url, h
			if err := g.healthy(ctx); err != nil {
				member.Problem = err.Error()
				return
			}
			member.Healthy = true
			if status, err := g.status(ctx); err == nil { // the gateway is optional, and the health check is not part of it
				member.ID = status.ID
				member.take(status)
			}
		})
	}
	group.Wait()
	return Cluster{Members: members}, context.Cause(ctx)
}

func externalGateway(h *host.Host, external inventory.ExternalEtcd, url string) gateway {
	return gateway{host: h, url: url, ca: external.CAFile, cert: external.CertFile, key: external.KeyFile}
}

// SnapshotExternal is Snapshot for a member that SurveyExternal has found.
func SnapshotExternal(ctx context.Context, member Surveyed, external inventory.ExternalEtcd, w io.Writer) error {
	stream, sink := io.Pipe()
	defer stream.Close()
	cmd := externalGateway(member.Host, external, member.Name).request("/v3/maintenance/snapshot", "{}", snapshotSeconds)
	cmd.Stdout = sink
	go func() {
		_, err := member.Host.Query(ctx, cmd)
		sink.CloseWithError(err)
	}()
	check := newVerifier()
	for pieces := json.NewDecoder(stream); ; {
		var piece struct {
			Result struct{ Blob []byte }
			Error  json.RawMessage
		}
		switch err := pieces.Decode(&piece); {
		case errors.Is(err, io.EOF):
			return check.result()
		case err != nil:
			return fmt.Errorf("reading a snapshot from %s: %w", member, err)
		case piece.Error != nil:
			return fmt.Errorf("%s gave no snapshot: %.300s", member, piece.Error)
		}
		if _, err := io.MultiWriter(check, w).Write(piece.Result.Blob); err != nil {
			return err
		}
	}
}

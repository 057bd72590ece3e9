// Package scratch restores a backup into an etcd inside this process, and reads its objects from there.
package scratch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/types"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/features"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"installer/internal/backup"
)

const (
	member = "scratch"
	// peerURL is only the member's name in the cluster of one. Nothing listens on it, and nothing dials it.
	peerURL = "http://127.0.0.1:0"
)

// withEtcd restores the snapshot, starts a server with no listener on it, and calls use.
func withEtcd(ctx context.Context, archive *backup.Archive, use func(mvcc.ReadView) error) (err error) {
	folder, remove, err := privateFolder()
	if err != nil {
		return fmt.Errorf("making a folder for the scratch etcd: %w", err)
	}
	defer func() { err = errors.Join(err, remove()) }()
	defer func() {
		if cause := recover(); cause != nil { // etcd's way with a damaged database, and with a full disk
			err = fmt.Errorf("etcd fails on the snapshot in %s: %v", archive.Path, cause)
		}
	}()
	logger := zap.NewNop().WithOptions(zap.WithFatalHook(zapcore.WriteThenPanic))
	data := filepath.Join(folder, "data")
	if err := restore(archive, logger, filepath.Join(folder, "snapshot.db"), data); err != nil {
		return fmt.Errorf("restoring the snapshot in %s: %w", archive.Path, err)
	}
	server, err := etcdserver.NewServer(serverConfig(logger, data))
	if err != nil {
		return fmt.Errorf("starting etcd on the snapshot in %s: %w", archive.Path, err)
	}
	server.Start()
	defer server.HardStop()
	select {
	case <-server.ReadyNotify():
		return use(server.KV())
	case <-server.StopNotify():
		return fmt.Errorf("etcd stops at once on the snapshot in %s", archive.Path)
	case <-time.After(time.Minute):
		return fmt.Errorf("etcd does not become ready on the snapshot in %s", archive.Path)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func restore(archive *backup.Archive, logger *zap.Logger, path, data string) error {
	content, err := archive.Snapshot()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	tool := snapshot.NewV3(logger)
	err = tool.Restore(snapshot.RestoreConfig{
		SnapshotPath: path, OutputDataDir: data,
		Name: member, PeerURLs: []string{peerURL}, InitialCluster: member + "=" + peerURL,
	})
	if err != nil {
		return err
	}
	_, err = tool.Status(path) // it checks every page, which the snapshot's checksum cannot vouch for
	return errors.Join(err, os.Remove(path))
}

func serverConfig(logger *zap.Logger, data string) config.ServerConfig {
	peers := types.MustNewURLs([]string{peerURL})
	return config.ServerConfig{
		Name: member, DataDir: data, PeerURLs: peers, InitialPeerURLsMap: types.URLsMap{member: peers},
		TickMs: 10, ElectionTicks: 10, InitialElectionTickAdvance: true,
		SnapshotCount: etcdserver.DefaultSnapshotCount, SnapshotCatchUpEntries: etcdserver.DefaultSnapshotCatchUpEntries,
		MaxRequestBytes: 1 << 20, QuotaBackendBytes: -1, AuthToken: "simple", UnsafeNoFsync: true,
		Logger: logger, ServerFeatureGate: features.NewDefaultServerFeatureGate(member, logger),
	}
}

// each visits the keys with a prefix in order, and holds only a few values at a time.
func each(ctx context.Context, store mvcc.ReadView, prefix string, visit func(key string, value []byte)) error {
	const pageSize = 32
	from, end := []byte(prefix), []byte(clientv3.GetPrefixRangeEnd(prefix))
	for revision := store.Rev(); ; {
		page, err := store.Range(ctx, from, end, mvcc.RangeOptions{Limit: pageSize, Rev: revision})
		if err != nil {
			return err
		}
		for _, pair := range page.KVs {
			visit(string(pair.Key), pair.Value)
			from = []byte(string(pair.Key) + "\x00")
		}
		if len(page.KVs) < pageSize {
			return nil
		}
	}
}

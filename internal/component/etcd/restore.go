package etcd

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
)

const (
	stagingDir = layout.State + "/restore"
	restoreJob = "etcd-restore"
)

// A power cut can leave the container's name taken. The mount keeps its path, so the tool's arguments are the host's.
const unpackScript = `
folder=$1 image=$2
shift 2
trap 'rm -f "$folder/snapshot.db"' EXIT
ctr --namespace k8s.io containers delete installer-restore 2>/dev/null || true
ctr --namespace k8s.io run --rm --mount "type=bind,src=$folder,dst=$folder,options=rbind:rw" \
	"$image" installer-restore "$@" </dev/null`

const placeScript = `
install -d -m 700 "$2"
mv -T "$1/data/member" "$2/member"
sync
remove_tree "$1"`

// Seed is the one member that a snapshot is restored as. The others join it.
type Seed struct {
	// Image is etcd's, as containerd names it, and Tag is its version.
	Image, Tag    string
	Name, PeerURL string
	// Age is how long ago the snapshot was taken.
	Age time.Duration
}

// Stage turns a snapshot into a member's data, in a folder of its own. A running etcd is not disturbed.
func Stage(ctx context.Context, h *host.Host, snapshot io.Reader, seed Seed) error {
	if err := clearStaging(ctx, h); err != nil {
		return err
	}
	engine.Note(ctx, "uploading the snapshot")
	if err := h.Upload(ctx, remote.File{Path: stagingDir + "/snapshot.db", Mode: 0o600, Content: snapshot}); err != nil {
		return err
	}
	return unpack(ctx, h, seed)
}

func clearStaging(ctx context.Context, h *host.Host) error {
	if err := AwaitRestore(ctx, h); err != nil {
		return err
	}
	return h.Do(ctx, host.TreeScript("clear", `remove_tree "$1"; install -d -m 700 "$1"`, stagingDir))
}

func unpack(ctx context.Context, h *host.Host, seed Seed) error {
	tool := seed.tool()
	cmd := remote.Script("restore", unpackScript, stagingDir, seed.Image, tool,
		"snapshot", "restore", stagingDir+"/snapshot.db", "--data-dir="+stagingDir+"/data", "--name="+seed.Name,
		"--initial-cluster="+seed.Name+"="+seed.PeerURL, "--initial-advertise-peer-urls="+seed.PeerURL,
		"--initial-cluster-token="+rand.Text(), // a new cluster ID shuts out any member of the old cluster
		fmt.Sprint("--bump-revision=", seed.bump()), "--mark-compacted")
	cmd.Name, cmd.Job = tool+" snapshot restore", restoreJob
	engine.Note(ctx, "%s", cmd.Name)
	return h.Do(ctx, cmd)
}

// Staged returns an error unless Stage has left a member's data.
func Staged(ctx context.Context, h *host.Host) error {
	found, err := h.Query(ctx, remote.Script("exists", `[ ! -d "$1" ] || echo yes`, stagingDir+"/data/member"))
	if err == nil && found == "" {
		return errors.New("the snapshot has left no data in " + stagingDir)
	}
	return err
}

// PlaceStaged moves what Stage made into a data folder, which holds no member.
func PlaceStaged(ctx context.Context, h *host.Host, dataDir string) error {
	cmd := host.TreeScript("place etcd's data", placeScript, stagingDir, dataDir)
	cmd.Job = restoreJob
	return h.Do(ctx, cmd)
}

// tool names the program of the image that restores: early images of 3.5 lack etcdutl, and from 3.6 etcdctl cannot.
func (s Seed) tool() string {
	if strings.HasPrefix(strings.TrimPrefix(s.Tag, "v"), "3.5.") {
		return "etcdctl"
	}
	return "etcdutl"
}

// bump puts the revision beyond any that a client has seen, so that every watch starts over. It grows with the
// snapshot's age, which makes that hold for a second restore of the same snapshot too.
func (s Seed) bump() int64 { return 1e9 + max(0, s.Age.Milliseconds()) }

// AwaitRestore waits for what an interrupted restore has left running.
func AwaitRestore(ctx context.Context, h *host.Host) error {
	_, err := h.Query(ctx, remote.AwaitJob(restoreJob))
	return err
}

package etcd

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.etcd.io/etcd/server/v3/etcdserver/api/snap/snappb"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

// The names sort by term and index. One with data of the v2 API may be large, and is from before etcd 3.6.
const newestRaftSnapshot = `
newest=
for file in "$1"/member/snap/*.snap; do newest=$file; done
[ ! -f "$newest" ] || head -c 1048576 "$newest"`

var listedMember = regexp.MustCompile(`"/0/members/([0-9a-f]+)/raftAttributes"[^}]*`)

func raftSnapshotOf(ctx context.Context, h *host.Host, dataDir string) (string, error) {
	return h.Query(ctx, remote.Script("raft snapshot", newestRaftSnapshot, dataDir))
}

// ForceRaftSnapshot prepares a young cluster's member for a later series.
//
// From 3.6 a member with no raft snapshot replays its whole log. It takes the first cluster version there for a
// downgrade, and writes a snapshot with today's members but the voters of that time. At its next start it refuses to
// add the later ones, since they are members already.
//
// etcd has no request for a snapshot, and kubeadm has it write one after 10,000 entries. Listing the alarms adds an
// entry and changes nothing. With a higher snapshot-count this gives up, and KeepsItsPeers is what remains.
func ForceRaftSnapshot(ctx context.Context, h *host.Host, dataDir string) error {
	const rounds, entries, path = 10, 1000, "/v3/maintenance/alarm"
	g := local(h)
	list := remote.Cmd{
		Name:  "etcd log entries",
		Args:  append([]string{"xargs", "-P", "10", "-n", "100"}, g.request(path, `{"action":"GET"}`, writeSeconds).Args...),
		Stdin: []byte(strings.Repeat(g.url+path+"\n", entries)),
	}
	for range rounds {
		if file, err := raftSnapshotOf(ctx, h, dataDir); err != nil || file != "" {
			return err
		}
		engine.Note(ctx, "filling etcd's log up to its first raft snapshot")
		if err := h.Do(ctx, list); err != nil {
			return err
		}
	}
	return nil
}

// KeepsItsPeers fails for a member that would forget a voter if it restarted now. See ForceRaftSnapshot.
func KeepsItsPeers(ctx context.Context, h *host.Host, dataDir string) error {
	file, err := raftSnapshotOf(ctx, h, dataDir)
	if err != nil {
		return err
	}
	if lost := lostVoters([]byte(file)); len(lost) > 0 {
		return fmt.Errorf("etcd on %s would forget its voter %s in a restart, through a fault of etcd in young "+
			"clusters; try again after 10,000 writes, which take about half an hour, and replace the node if this remains",
			h.Name, strings.Join(lost, " and "))
	}
	return nil
}

// lostVoters finds none in a file that it cannot read, which etcd would pass over too.
func lostVoters(file []byte) (ids []string) {
	var envelope snappb.Snapshot
	var snapshot raftpb.Snapshot
	if proto.Unmarshal(file, &envelope) != nil || proto.Unmarshal(envelope.GetData(), &snapshot) != nil {
		return nil
	}
	voters := snapshot.GetMetadata().GetConfState().GetVoters()
	for _, match := range listedMember.FindAllStringSubmatch(string(snapshot.GetData()), -1) {
		id, _ := strconv.ParseUint(match[1], 16, 64) // the pattern has only such digits
		if !strings.Contains(match[0], "isLearner") && !slices.Contains(voters, id) {
			ids = append(ids, match[1])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

package etcd

import (
	"fmt"
	"testing"

	"go.etcd.io/etcd/server/v3/etcdserver/api/snap/snappb"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"installer/internal/host/hosttest"
)

// raftSnapshot lists the members a1 and b2, and gives b2 some more attributes.
func raftSnapshot(t *testing.T, attributes string, voters ...uint64) string {
	const member = `{"Path":"/0/members/%s/raftAttributes","Value":"{\"peerURLs\":[\"https://192.0.2.11:2380\"]%s}"},`
	data, err := proto.Marshal(&raftpb.Snapshot{
		Data:     fmt.Appendf(nil, member+member+`{"Path":"/0/removed_members/c3"}`, "a1", "", "b2", attributes),
		Metadata: &raftpb.SnapshotMetadata{ConfState: &raftpb.ConfState{Voters: voters}},
	})
	hosttest.WantEqual(t, err, nil)
	file, err := proto.Marshal(&snappb.Snapshot{Data: data})
	hosttest.WantEqual(t, err, nil)
	return string(file)
}

func TestAMemberThatWouldForgetAVoterIsFound(t *testing.T) {
	m := hosttest.New(t)
	keeps := func() error { return KeepsItsPeers(t.Context(), m.Host(), "/var/lib/etcd") }
	write := func(index int, file string) {
		m.Write(fmt.Sprintf("/var/lib/etcd/member/snap/%016x-%016x.snap", 2, index), file)
	}
	hosttest.WantEqual(t, keeps(), nil)
	write(600, raftSnapshot(t, `,\"isLearner\":true`, 0xa1))
	hosttest.WantEqual(t, keeps(), nil)
	write(675, raftSnapshot(t, "", 0xa1))
	hosttest.WantError(t, keeps(), "would forget its voter b2 in")
	write(10676, raftSnapshot(t, "", 0xa1, 0xb2))
	hosttest.WantEqual(t, keeps(), nil)
}

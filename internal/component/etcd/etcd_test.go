package etcd

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// fakeEtcd answers as the JSON gateways of cp0, cp1 and so on would.
type fakeEtcd struct {
	// states has a letter for each host: healthy, down, unreachable, learner, alarm, or stray (a cluster of its own).
	states   string
	leader   int
	removed  []int
	refusals int
	writes   []string
}

type fakeConn struct {
	remote.Conn
	etcd *fakeEtcd
	self int
}

// IDs are too large for a JSON number or an int64.
func idOf(i int) uint64 { return math.MaxUint64 - uint64(i) }

func addressOf(i int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(1 + i)}) }

func (e *fakeEtcd) hosts() []*host.Host {
	var hosts []*host.Host
	for i := range e.states {
		hosts = append(hosts, host.New(inventory.Node{Name: fmt.Sprint("cp", i), InternalAddress: addressOf(i)}, fakeConn{etcd: e, self: i}))
	}
	return hosts
}

func (c fakeConn) Run(_ context.Context, cmd remote.Cmd) ([]byte, error) {
	e, state, path := c.etcd, c.etcd.states[c.self], cmd.Name[strings.LastIndex(cmd.Name, "/")+1:]
	switch {
	case state == 'u':
		return nil, remote.ErrUnreachable
	case state == 'd' || slices.Contains(e.removed, c.self):
		return nil, &remote.ExitError{Code: 7, Output: "curl: (7) Failed to connect"}
	case path == "health":
		return fmt.Appendf(nil, `{"health":"%t","reason":"ALARM NOSPACE"}`, state != 'a'), nil
	case path == "status" && state == 's':
		return []byte(`{"header":{"member_id":"7"},"leader":"7"}`), nil
	case path == "list" && state == 's':
		return []byte(`{"members":[{"ID":"7","name":"alone"}]}`), nil
	case path == "status":
		return fmt.Appendf(nil, `{"header":{"member_id":"%d"},"version":"3.6.5","dbSize":"4096","leader":"%d","isLearner":%t}`,
			idOf(c.self), idOf(e.leader), state == 'l'), nil
	case path == "list":
		var members []Member
		for i, state := range e.states {
			if !slices.Contains(e.removed, i) {
				members = append(members, Member{idOf(i), fmt.Sprint("cp", i), []string{fmt.Sprintf("https://%s:2380", addressOf(i))}, state == 'l'})
			}
		}
		return json.Marshal(map[string]any{"members": members})
	case path == "remove" && e.refusals > 0:
		e.refusals--
		return []byte(`{"code":14,"message":"etcdserver: unhealthy cluster"}`), nil
	}
	var id uint64
	_, number, _ := strings.Cut(cmd.Args[len(cmd.Args)-2], `":"`)
	if _, err := fmt.Sscanf(number, "%d", &id); err != nil {
		return nil, err
	}
	target := int(math.MaxUint64 - id)
	e.writes = append(e.writes, fmt.Sprintf("cp%d %s cp%d", c.self, path, target))
	if path == "remove" {
		e.removed = append(e.removed, target)
	} else {
		e.leader = target
	}
	return []byte("{}"), nil
}

func TestStatus(t *testing.T) {
	hosts := (&fakeEtcd{states: "ha", leader: 1}).hosts()
	status, err := Status(t.Context(), hosts[0])
	if err != nil || status.ID != idOf(0) || status.Leader != idOf(1) || status.Version != "3.6.5" || status.DBBytes != 4096 {
		t.Errorf("got %+v, %v", status, err)
	}
	if err := Healthy(t.Context(), hosts[1]); !strings.Contains(fmt.Sprint(err), "NOSPACE") {
		t.Errorf("an alarm gave %v", err)
	}
}

func TestIsAt(t *testing.T) {
	member := Member{PeerURLs: []string{"https://192.0.2.11:2380", "https://[2001:DB8:0::1]:2380", "https://name:2380"}}
	for address, want := range map[string]bool{"192.0.2.11": true, "192.0.2.1": false, "2001:db8::1": true} {
		if member.IsAt(netip.MustParseAddr(address)) != want {
			t.Errorf("%s: want %v", address, want)
		}
	}
}

func TestWhatTheFirstMemberIsNeededFor(t *testing.T) {
	for _, test := range []struct {
		states              string
		problems            int
		survives, removable bool
	}{
		{"h", 0, false, false},
		{"hh", 0, false, true},
		{"hhh", 0, true, true},
		{"uhh", 1, true, true},
		{"hhd", 1, false, false},
		{"hhu", 1, false, false},
		{"hl", 1, false, false},
		{"lh", 1, true, true},
		{"hhhl", 1, true, true},
		{"hhhhd", 1, true, true},
		{"hhhd", 1, false, true},
		{"aaa", 4, false, false},
		{"shh", 2, true, true},
	} {
		cluster, err := Survey(t.Context(), (&fakeEtcd{states: test.states}).hosts())
		if err != nil || len(cluster.Members) != len(test.states) {
			t.Fatalf("%s: %v, %v", test.states, cluster, err)
		}
		refusal := cluster.CanRemove(addressOf(0))
		if len(cluster.Problems()) != test.problems || cluster.SurvivesWithout(addressOf(0)) != test.survives || (refusal == nil) != test.removable {
			t.Errorf("%s: problems %q, survives %v, removal %v", test.states, cluster.Problems(), cluster.SurvivesWithout(addressOf(0)), refusal)
		}
		for i, member := range cluster.Members {
			if (member.Host == nil) != (test.states[i] == 'u') {
				t.Errorf("%s: %s has host %v", test.states, member, member.Host)
			}
		}
	}
}

func TestSurveyNamesEveryHostWhenNoneAnswers(t *testing.T) {
	_, err := Survey(t.Context(), (&fakeEtcd{states: "du"}).hosts())
	if text := fmt.Sprint(err); !strings.Contains(text, "cp0: etcd does not answer") || !strings.Contains(text, "cp1: host is unreachable") {
		t.Errorf("got %s", text)
	}
}

func TestMoveLeaderOff(t *testing.T) {
	for _, test := range []struct {
		etcd *fakeEtcd
		want string
	}{
		{&fakeEtcd{states: "hdh"}, "[cp0 transfer-leadership cp2]"},
		{&fakeEtcd{states: "hhh"}, "[cp0 transfer-leadership cp2]"},
		{&fakeEtcd{states: "hhh", leader: 1}, "[]"},
		{&fakeEtcd{states: "h"}, "[]"},
		{&fakeEtcd{states: "hl"}, "[]"},
		{&fakeEtcd{states: "dhh", leader: 1}, "[]"},
	} {
		hosts := test.etcd.hosts()
		if err := MoveLeaderOff(t.Context(), hosts[0], hosts); err != nil || fmt.Sprint(test.etcd.writes) != test.want {
			t.Errorf("%s: %v, %v", test.etcd.states, test.etcd.writes, err)
		}
	}
}

func TestRemoveMember(t *testing.T) {
	for _, test := range []struct {
		etcd *fakeEtcd
		want string
	}{
		{&fakeEtcd{states: "hhh", refusals: 1}, "[cp0 transfer-leadership cp2 cp1 remove cp0] <nil>"},
		{&fakeEtcd{states: "uhh", leader: 2}, "[cp1 remove cp0] <nil>"},
		{&fakeEtcd{states: "lh", leader: 1}, "[cp1 remove cp0] <nil>"},
		{&fakeEtcd{states: "hhh", leader: 1, removed: []int{0}}, "[] <nil>"},
		{&fakeEtcd{states: "hhu"}, "[] removing cp0 would leave etcd 1 healthy of 2 members, and it needs 2; first repair or remove cp2"},
	} {
		err := RemoveMember(t.Context(), test.etcd.hosts(), addressOf(0))
		if got := fmt.Sprint(test.etcd.writes, err); got != test.want {
			t.Errorf("%s: got %s", test.etcd.states, got)
		}
	}
}

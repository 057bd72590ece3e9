package sim

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const (
	etcdFolder = "/var/lib/etcd"
	// etcdData holds the ID of the host's member.
	etcdData = etcdFolder + "/member/id"
)

// etcd is the members of the one cluster that a World may have. Its data is the World's objects.
type etcd struct {
	members []*member
	leader  *member
	// entries counts only those that were sent to fill the log.
	entries int
	space
}

type member struct {
	id      string
	host    *host
	learner bool
	// unused is what its database has beyond what is in use.
	unused        int64
	defragmenting bool
}

func gateway(answer func(*call) any) func(*call) error {
	return func(c *call) error {
		if !c.serves(etcdPod) || c.member() == nil {
			return exit(7, "curl: (7) Failed to connect to 127.0.0.1 port 2379")
		}
		return c.printJSON(answer(c))
	}
}

func etcdCommands() map[string]command {
	return map[string]command{
		"etcd /health":                 reads(gateway(etcdHealth)),
		"etcd /v3/maintenance/status":  reads(gateway(etcdStatus)),
		"etcd /v3/cluster/member/list": reads(gateway(listMembers)),

		"raft snapshot": reads(func(c *call) error { return c.printIf(c.etcd.entries >= 10_000, "snapshot") }),
		"etcd log entries": changes(gateway(func(c *call) any {
			c.etcd.entries += strings.Count(c.stdin, "\n")
			return struct{}{}
		})),

		"etcd /v3/maintenance/transfer-leadership": changes(gateway(func(c *call) any {
			c.etcd.leader = c.etcd.named(c.flag("--data"))
			return struct{}{}
		})),
		"etcd /v3/cluster/member/remove": changes(gateway(func(c *call) any {
			leaving := c.etcd.named(c.flag("--data"))
			if !c.etcd.quorum() || leaving == nil {
				return map[string]string{"message": "etcdserver: request timed out"}
			}
			leaving.host.checkAvailability(func() {
				c.etcd.members = slices.DeleteFunc(c.etcd.members, func(m *member) bool { return m == leaving })
			})
			return struct{}{}
		})),
	}
}

// named returns the member whose ID a request holds.
func (e *etcd) named(body string) *member {
	return e.find(func(m *member) bool { return strings.Contains(body, `"`+m.id+`"`) })
}

func (e *etcd) find(match func(*member) bool) *member {
	if i := slices.IndexFunc(e.members, match); i >= 0 {
		return e.members[i]
	}
	return nil
}

// member returns the member whose data the host has, unless that has been removed.
func (h *host) member() *member {
	return h.etcd.find(func(m *member) bool { return m.id == h.read(etcdData) })
}

func (m *member) runs() bool { return m.host.serves(etcdPod) && m.host.read(etcdData) == m.id }

func (m *member) votes() bool { return !m.learner && m.runs() }

func (e *etcd) count(match func(*member) bool) int {
	return len(slices.DeleteFunc(slices.Clone(e.members), func(m *member) bool { return !match(m) }))
}

func (e *etcd) voters() int { return e.count(func(m *member) bool { return !m.learner }) }

func (e *etcd) quorum() bool { return e.count((*member).votes) > e.voters()/2 }

func (h *host) etcdHealthy() bool { return h.member() != nil && h.member().votes() && h.etcd.quorum() }

// startEtcd gives a member with no data its own: a new cluster's, or the one that it has been added to.
func (h *host) startEtcd(manifest string) {
	added := h.etcd.find(func(m *member) bool { return m.host == h && m.learner })
	switch {
	case h.has(etcdSeed):
		h.startRestoredEtcd()
	case h.has(etcdData):
	case strings.Contains(manifest, "--initial-cluster-state=existing"):
		if added != nil {
			h.write(etcdData, added.id)
		}
	case len(h.etcd.members) > 0:
		_ = h.fault("%s founded a second cluster", h.name)
	default:
		h.write(etcdData, h.addMember(false).id)
	}
}

func (h *host) addMember(learner bool) *member {
	m := &member{id: strconv.Itoa(h.next()), host: h, learner: learner}
	h.etcd.members = append(h.etcd.members, m)
	return m
}

func etcdHealth(c *call) any {
	alarmed := len(c.etcd.alarms) > 0 && !strings.HasSuffix(c.argv[len(c.argv)-1], "exclude=NOSPACE")
	return map[string]string{"health": strconv.FormatBool(c.etcdHealthy() && !alarmed)}
}

func etcdStatus(c *call) any {
	e := &c.etcd
	if !slices.Contains(e.members, e.leader) || !e.leader.votes() {
		e.leader = e.find((*member).votes)
	}
	_, tag, _ := strings.Cut(imageLine.FindStringSubmatch(c.containers[etcdPod].manifest)[1], "/etcd:")
	status := map[string]any{
		"header":  map[string]string{"member_id": c.member().id, "revision": strconv.Itoa(c.objects.revision)},
		"version": strings.TrimSuffix(tag, "-0"), "isLearner": c.member().learner,
		"dbSize": fmt.Sprint(e.inUse() + c.member().unused), "dbSizeInUse": fmt.Sprint(e.inUse()),
	}
	var problems []string
	for _, id := range e.alarms {
		problems = append(problems, "memberID:"+id+" alarm:NOSPACE ")
	}
	if e.quorum() {
		status["leader"] = e.leader.id
	} else {
		problems = append(problems, "etcdserver: no leader")
	}
	status["errors"] = problems
	return status
}

func listMembers(c *call) any {
	var members []any
	for _, m := range c.etcd.members {
		name := map[bool]string{true: m.host.name}[!m.learner || m.runs()]
		peers := []string{fmt.Sprintf("https://%s:2380", m.host.address)}
		members = append(members, map[string]any{"ID": m.id, "name": name, "isLearner": m.learner, "peerURLs": peers})
	}
	return map[string]any{"members": members}
}

// forgetLostCluster lets another cluster be founded once no member has its data.
func (w *World) forgetLostCluster() {
	if w.etcd.find(func(m *member) bool { return m.host.read(etcdData) == m.id }) == nil {
		w.etcd, w.objects.stored = etcd{}, map[string]map[string]object{}
	}
}

// etcdListener returns what shows a member's certificate to one connection, or nil if no member listens at the address.
func (w *World) etcdListener(address, certificate string) func(net.Conn) {
	h := w.at[netip.MustParseAddrPort(address).Addr()]
	if h == nil || !h.serves(etcdPod) {
		return nil
	}
	config, err := h.serverTLS(certificate, "etcd/ca")
	if err != nil {
		return nil
	}
	return func(conn net.Conn) {
		_ = tls.Server(conn, config).Handshake() // it fails for want of a client certificate
		_ = conn.Close()
	}
}

package sim

import (
	"slices"
	"strings"
)

// space is what every member of etcd stores, in bytes, beyond one page.
type space struct {
	live, history int64
	alarms        []string // the members that have raised NOSPACE
}

func (s space) inUse() int64 { return pageSize + s.live + s.history }

func spaceCommands() map[string]command {
	return map[string]command{
		"free space":        reads(func(c *call) error { return c.print("%d\n", 50<<30) }),
		"etcd /v3/kv/range": reads(gateway(storedSecrets)),

		"etcd /v3/maintenance/defragment": changes(gateway(defragment)),
		"etcd /v3/maintenance/alarm":      changes(gateway(alarm)),
		"etcd /v3/kv/compaction": changes(gateway(func(c *call) any {
			for _, m := range c.etcd.members {
				m.unused += c.etcd.history
			}
			c.etcd.history = 0
			return struct{}{}
		})),
	}
}

func defragment(c *call) any {
	m := c.member()
	if c.inBalancers() && len(c.etcd.members) > 1 {
		_ = c.fault("the etcd of %s was defragmented while the balancers sent it clients", c.name)
	}
	if c.etcd.find(func(other *member) bool { return other != m && other.defragmenting }) != nil {
		_ = c.fault("two members of etcd were defragmented at once")
	}
	m.defragmenting = true
	if c.spend(c.times.StaticPod) == nil {
		m.unused = 0
	}
	m.defragmenting = false
	return struct{}{}
}

func alarm(c *call) any {
	if body := c.flag("--data"); strings.Contains(body, "DEACTIVATE") {
		c.etcd.alarms = slices.DeleteFunc(c.etcd.alarms, func(id string) bool { return strings.Contains(body, `"`+id+`"`) })
	}
	var alarms []any
	for _, id := range c.etcd.alarms {
		alarms = append(alarms, map[string]string{"memberID": id, "alarm": "NOSPACE"})
	}
	return map[string]any{"alarms": alarms}
}

// FillEtcd sets the bytes that objects and their history take, and has every member raise NOSPACE.
func (w *World) FillEtcd(live, history int64) {
	defer w.lock()()
	w.etcd.space = space{live: live, history: history}
	for _, m := range w.etcd.members {
		w.etcd.alarms = append(w.etcd.alarms, m.id)
	}
}

// EtcdSpace returns how many bytes of all the members' databases hold no object, and whether an alarm is raised.
func (w *World) EtcdSpace() (wasted int64, alarmed bool) {
	defer w.lock()()
	for _, m := range w.etcd.members {
		wasted += m.unused + w.etcd.history
	}
	return wasted, len(w.etcd.alarms) > 0
}

// Elect makes a host's member the leader.
func (w *World) Elect(name string) {
	defer w.lock()()
	w.etcd.leader = w.named[name].member()
}

package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"installer/internal/component/etcd"
	"installer/internal/inventory"
)

// nearQuota is the percentage of its quota from which a member earns a warning.
const nearQuota = 80

const (
	noQuorum = "bring the control planes back; if most are lost, run `installer etcd recover` and then " +
		"`installer apply`, or `installer restore` if no member survives"
	makeRoom = "delete objects that you do not need, then run `installer etcd defrag`"
)

func (a assessment) checkEtcd() {
	members, external := a.seen.etcd, a.cluster.Inventory.ExternalEtcd() != nil
	fix, whenFull := "read etcd's log on that host; if the host is lost, run `installer remove-node NAME`", makeRoom
	full := slices.ContainsFunc(members.Members, func(m etcd.Surveyed) bool {
		return slices.Contains(m.Alarms, etcd.NoSpace)
	})
	switch {
	case external:
		fix = "check that member, the way to it from the control planes, and the files in services.kubeadm.etcd.external"
		whenFull = "delete objects that you do not need, then run `etcdctl defrag` and `etcdctl alarm disarm`"
	case !members.Quorum() && full: // a member with an alarm may only seem lost
		fix = makeRoom
	case !members.Quorum():
		fix = noQuorum
	}
	if a.seen.etcdErr != nil {
		a.Problem("", a.seen.etcdErr.Error(), fix)
	}
	if len(members.Members) == 0 {
		return
	}
	a.quorum = members.Quorum()
	members.Members = slices.Clone(members.Members)
	for i, m := range members.Members {
		a.Etcd = append(a.Etcd, EtcdMember{
			Name: m.String(), Healthy: m.Healthy, Leader: m.Leader, Learner: m.Learner, Version: m.Version,
			DBBytes: m.DBBytes, InUseBytes: m.InUseBytes, QuotaBytes: m.QuotaBytes, Alarms: append([]string{}, m.Alarms...),
		})
		if used := percent(m.DBBytes, m.QuotaBytes); used >= nearQuota && !full {
			a.Warning("", fmt.Sprintf("etcd member %s is at %d%% of its quota, where it stops taking writes", m, used), whenFull)
		}
		// Maintenance excuses a member only while the others have a quorum.
		if a.quorum && a.hostInMaintenance(func(node inventory.Node) bool { return m.IsAt(node.InternalAddress) }) {
			members.Members[i].Healthy = true
		}
	}
	for _, problem := range members.Problems() {
		if strings.Contains(problem, etcd.NoSpace) {
			a.Problem("", problem, whenFull)
		} else {
			a.Problem("", problem, fix)
		}
	}
}

// percent is zero if the whole is not known.
func percent(part, whole int64) int64 {
	if whole <= 0 {
		return 0
	}
	return 100 * part / whole
}

func (s *Status) writeEtcd(page *page) {
	mib := func(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }
	rows := [][]string{{"ETCD", "STATE", "VERSION", "SIZE", "OF QUOTA", "FRAGMENTED", "ALARMS"}}
	for _, m := range s.Etcd {
		state := words(cmp.Or(when(m.Healthy, healthy), "unhealthy"), when(m.Leader, "leader"), when(m.Learner, "learner"))
		ofQuota := fmt.Sprintf("%d%% of %d MiB", percent(m.DBBytes, m.QuotaBytes), m.QuotaBytes>>20)
		rows = append(rows, []string{
			m.Name, state, m.Version, when(m.DBBytes > 0, mib(m.DBBytes)),
			when(m.DBBytes > 0 && m.QuotaBytes > 0, ofQuota),
			when(m.InUseBytes > 0, fmt.Sprintf("%d%%", percent(m.DBBytes-m.InUseBytes, m.DBBytes))),
			strings.Join(m.Alarms, ", "),
		})
	}
	page.table(rows)
}

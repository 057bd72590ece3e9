package status

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"installer/internal/cluster"
	"installer/internal/component/backups"
	"installer/internal/inventory"
)

// Backups is what the control planes keep of this cluster.
type Backups struct {
	// Schedule is the inventory's. If there is none, Off says why.
	Schedule string `json:"schedule,omitempty"`
	Off      string `json:"off,omitempty"`
	// Newest is the time of the newest backup on any of them.
	Newest time.Time     `json:"newest,omitzero"`
	Nodes  []NodeBackups `json:"nodes"`
}

// NodeBackups is one control plane's part.
type NodeBackups struct {
	Name       string    `json:"name"`
	Timer      bool      `json:"timer"` // it runs
	Count      int       `json:"count"`
	Newest     time.Time `json:"newest,omitzero"`
	NewestName string    `json:"newest_name,omitempty"`
	LastRun    time.Time `json:"last_run,omitzero"`
	// Failure is why the last run failed.
	Failure string `json:"failure,omitempty"`
	Overdue bool   `json:"overdue"`
}

func (a assessment) checkBackups() {
	if a.cluster.Inventory.ExternalEtcd() != nil {
		a.Backups.Off = "etcd is external"
		return
	}
	if a.Backups.Schedule = a.cluster.Inventory.Backups.Schedule; a.Backups.Schedule == "" {
		a.Backups.Off = "backups.schedule is false"
	}
	for _, h := range cluster.Members(a.cluster.With(inventory.ControlPlane)) {
		state, read := a.seen.backups[h.Name]
		if !read {
			continue
		}
		row := NodeBackups{
			Name: h.Name, Timer: state.Active, Count: len(state.Cards), LastRun: state.LastRun, Failure: state.Failure,
			Overdue: !state.Missed.IsZero(),
		}
		if row.Count > 0 {
			row.Newest, row.NewestName = state.Cards[0].Time, state.Cards[0].Name
		}
		if row.Newest.After(a.Backups.Newest) {
			a.Backups.Newest = row.Newest
		}
		a.Backups.Nodes = append(a.Backups.Nodes, row)
		if a.Backups.Off == "" {
			a.checkTimer(h.Name, state)
		}
	}
}

func (a assessment) checkTimer(name string, state backups.State) {
	const again = "read `journalctl -u " + backups.Unit + "` on the host; " +
		"`systemctl start " + backups.Unit + "` tries again"
	switch {
	case state.Schedule == "": // an earlier release has installed it
		a.Warning(name, "takes no scheduled backups yet", runApply)
	case !state.Active:
		a.fault(name, "its backup timer is stopped", runApply)
	case state.Failure != "":
		a.fault(name, "its last backup failed: "+state.Failure, again)
	case !state.Missed.IsZero():
		a.fault(name, "its backup is overdue since "+state.Missed.Format(time.DateTime)+" UTC", again)
	}
}

func (s *Status) writeBackups(page *page) {
	b := s.Backups
	newest := "none is on the control planes"
	hasIt := func(n NodeBackups) bool { return n.Count > 0 && n.Newest.Equal(b.Newest) }
	if i := slices.IndexFunc(b.Nodes, hasIt); i >= 0 {
		age := duration.HumanDuration(max(0, s.Time.Sub(b.Newest)))
		newest = fmt.Sprintf("the newest is %s old, on %s", age, b.Nodes[i].Name)
	}
	switch {
	case b.Off != "":
		page.line("Backups: not scheduled, since %s%s.", b.Off, when(!b.Newest.IsZero(), "; "+newest))
	case len(b.Nodes) > 0:
		page.line("Backups: %s.", newest)
	}
}

func (s *Status) measureBackups(g gauges) {
	newest := g.add("backup_newest_timestamp_seconds", "When a control plane's newest backup was taken, in Unix time.",
		"node")
	count := g.add("backup_count", "The number of this cluster's backups on a control plane.", "node")
	timer := g.add("backup_timer_active", "Whether a control plane's backup timer runs.", "node")
	failed := g.add("backup_last_run_failed", "Whether a control plane's last backup failed.", "node")
	overdue := g.add("backup_overdue", "Whether a control plane has missed a scheduled backup.", "node")
	for _, n := range s.Backups.Nodes {
		count(float64(n.Count), n.Name)
		timer(oneIf(n.Timer), n.Name)
		failed(oneIf(n.Failure != ""), n.Name)
		overdue(oneIf(n.Overdue), n.Name)
		if n.Count > 0 {
			newest(float64(n.Newest.Unix()), n.Name)
		}
	}
}

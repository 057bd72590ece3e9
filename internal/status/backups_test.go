package status

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"installer/internal/backup"
	"installer/internal/component/backups"
	"installer/internal/component/etcd"
	"installer/internal/host/hosttest"
)

func (s *scene) backUp(change func(*backups.State)) {
	at := s.now.Add(-3 * time.Hour)
	state := backups.State{Schedule: "daily", Active: true, LastRun: at, Cards: []backup.Card{{Name: "demo-cp1", Time: at}}}
	change(&state)
	s.Inventory.Backups.Schedule, s.backups = "daily", map[string]backups.State{"cp1": state}
}

func TestBackupsAreJudged(t *testing.T) {
	for want, c := range map[string]struct {
		change  func(*backups.State)
		healthy bool
	}{
		"Backups: the newest is 3h old, on cp1.": {func(*backups.State) {}, true},
		"takes no scheduled backups yet":         {func(s *backups.State) { *s = backups.State{} }, true},
		"its backup timer is stopped":            {func(s *backups.State) { s.Active = false }, false},
		"its last backup failed: no room":        {func(s *backups.State) { s.Failure = "no room" }, false},
		"overdue since 2029-12-31 21:00:00 UTC":  {func(s *backups.State) { s.Missed = s.LastRun }, false},
	} {
		s := newScene()
		s.backUp(c.change)
		status, text := s.show(t)
		hosttest.WantText(t, text, want)
		hosttest.WantEqual(t, status.Healthy, c.healthy)

		s.Inventory.Backups.Schedule = ""
		status, text = s.show(t)
		hosttest.WantText(t, text, "Backups: not scheduled, since backups.schedule is false", "!Warnings")
		hosttest.WantEqual(t, status.Healthy, true)
	}
}

func TestBackupsAndEtcdsSizeAreMeasured(t *testing.T) {
	s := newScene()
	s.backUp(func(*backups.State) {})
	member := &s.etcd.Members[0]
	member.DBBytes, member.InUseBytes, member.QuotaBytes = 80<<20, 20<<20, 100<<20
	status, text := s.show(t)
	hosttest.WantText(t, text, "80% of 100 MiB  75%", "Warnings:", "is at 80% of its quota", "installer etcd defrag")
	encoded, _ := json.Marshal(status)
	hosttest.WantText(t, string(encoded), `"backups":{"schedule":"daily","newest":"2029-12-31T21:00:00Z"`, `"quota_bytes":104857600`)

	member.Alarms, member.Healthy, member.Problem = []string{etcd.NoSpace}, false, "alarm:NOSPACE"
	status, text = s.show(t)
	hosttest.WantText(t, text, "installer etcd defrag", "!etcd recover", "!of its quota")
	var metrics strings.Builder
	hosttest.WantEqual(t, status.WritePrometheus(&metrics), nil)
	hosttest.WantText(t, metrics.String(), `installer_etcd_member_alarm{alarm="NOSPACE",cluster="demo",member="cp1"} 1`,
		fmt.Sprintf(`installer_backup_newest_timestamp_seconds{cluster="demo",node="cp1"} %g`, float64(status.Backups.Newest.Unix())))

	member.Alarms, member.Problem = nil, "no leader"
	_, text = s.show(t)
	hosttest.WantText(t, text, "`installer etcd recover` and then `installer apply`")
}

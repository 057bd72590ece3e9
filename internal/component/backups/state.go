package backups

import (
	"context"
	_ "embed"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"installer/internal/backup"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
)

//go:embed state.sh
var stateScript string

// grace is how long after its time a run may take to start.
const grace = 2 * time.Minute

// State is how a control plane's backups fare.
type State struct {
	// Schedule is empty if the host has no timer, and Active says that the timer runs.
	Schedule string
	Active   bool
	// LastRun is zero before the first, and Failure is empty if it succeeded.
	LastRun time.Time
	Failure string
	// Missed is the time of a run that should have begun and has not, or zero.
	Missed time.Time
	// Cards are those of this cluster's backups, the newest first.
	Cards []backup.Card
}

// Read asks a control plane.
func Read(ctx context.Context, h *host.Host) (State, error) {
	folder := path.Join(layout.Backups, h.Facts.Retired.ClusterID(h.Facts.State.CA))
	output, err := h.Query(ctx, remote.Script("backup state", stateScript, Unit, timerPath, outcomePath, folder))
	return parseState(output), err
}

func parseState(output string) (s State) {
	facts := map[string]string{}
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		facts[key] = value
		var card backup.Card
		if key == "card" && json.Unmarshal([]byte(value), &card) == nil { // without its card, a backup does not count
			s.Cards = append(s.Cards, card)
		}
	}
	slices.SortFunc(s.Cards, func(a, b backup.Card) int { return b.Time.Compare(a.Time) })
	at := func(key string) time.Time {
		if seconds, err := strconv.ParseInt(facts[key], 10, 64); err == nil {
			return time.Unix(seconds, 0).UTC()
		}
		return time.Time{}
	}
	s.Schedule, s.Active, s.LastRun = facts["calendar"], facts["timer"] == "active", at("time")
	if facts["result"] != "ok" {
		s.Failure = facts["result"]
	}
	if s.Failure == "" && facts["service"] == "failed" {
		s.Failure = Unit + ".service ended before it could record why"
	}
	// The last run has left the time of the next, which holds while the schedule is the same.
	next, running := at("next"), facts["service"] == "activating"
	if facts["schedule"] != s.Schedule {
		next = at("first")
	}
	if s.Schedule != "" && !running && at("now").After(next.Add(grace)) {
		s.Missed = next
	}
	return s
}

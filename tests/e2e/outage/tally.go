package outage

import (
	"fmt"
	"regexp"
	"slices"
	"time"
)

// An Event is one thing that a client has seen. One of its fields is set.
type Event struct {
	Call         *Call         `json:",omitempty"`
	LeaderChange *LeaderChange `json:",omitempty"`
	Audit        *Audit        `json:",omitempty"`
}

// A Call is a read or a numbered write, with all the requests that client-go made for it.
type Call struct {
	Name       string
	Start, End time.Time
	Repeats    int // requests after the first
	Error      string
}

func (c Call) String() string {
	took := c.End.Sub(c.Start).Round(time.Millisecond)
	sent := c.Start.Format("15:04:05.000")
	return fmt.Sprintf("%s, sent %s, after %s and %d repeats: %s", c.Name, sent, took, c.Repeats, c.Error)
}

// A LeaderChange is an election in etcd that took place between two times.
type LeaderChange struct {
	After, Before time.Time
	Term          uint64
}

// An Audit says what became of the writes that the API acknowledged.
type Audit struct {
	Acknowledged int
	Lost         []string // not in the cluster at the end
	Undelivered  []string // never delivered by the watch
	Relists      int      // how often the watch could not resume, and its reflector listed again
}

// A Tally is the count of a client's events.
type Tally struct {
	Calls   int
	Repeats int
	Slowest time.Duration
	// Failed are the calls that returned an error, except for those that failed because etcd's leader moved.
	Failed, FailedByLeaderChange []Call
	LeaderChanges                []LeaderChange
	// Audit is nil if the client did not get as far.
	Audit *Audit
}

// leaderError matches etcd's answers to a request that a leader change has dropped. The API server passes them on.
var leaderError = regexp.MustCompile(
	`etcdserver: (leader changed|no leader|not leader|request timed out)|raft proposal dropped`)

// electionTimeout is etcd's default. A leader that hands over drops writes for up to that long,
// while the members still name it.
const electionTimeout = time.Second

// Count puts a failure down to a leader change only if its error is one of etcd's for that,
// and the call overlaps a change that was observed.
func Count(events []Event) (tally Tally) {
	var failed []Call
	for _, event := range events {
		switch call := event.Call; {
		case call != nil:
			tally.Calls++
			tally.Repeats += call.Repeats
			tally.Slowest = max(tally.Slowest, call.End.Sub(call.Start))
			if call.Error != "" {
				failed = append(failed, *call)
			}
		case event.LeaderChange != nil:
			tally.LeaderChanges = append(tally.LeaderChanges, *event.LeaderChange)
		case event.Audit != nil:
			tally.Audit = event.Audit
		}
	}
	for _, call := range failed {
		if leaderError.MatchString(call.Error) && slices.ContainsFunc(tally.LeaderChanges, call.overlaps) {
			tally.FailedByLeaderChange = append(tally.FailedByLeaderChange, call)
		} else {
			tally.Failed = append(tally.Failed, call)
		}
	}
	return tally
}

func (c Call) overlaps(change LeaderChange) bool {
	return !c.Start.After(change.Before) && !c.End.Before(change.After.Add(-electionTimeout))
}

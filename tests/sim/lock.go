package sim

import (
	"context"
	"strconv"
	"time"
)

// lockRecord is the operators' lock on one host.
type lockRecord struct {
	run, since, holder string
	released           bool
	beat               time.Time
	session            context.Context
}

// lockAction follows lock.sh.
func lockAction(c *call) error {
	action, run := c.args[0], c.args[1]
	expiry, _ := strconv.Atoi(c.args[2])
	record := &c.record
	ours, theirs := record.run == run, record.run != run && record.run != ""
	switch {
	case theirs && action == "renew":
		return c.print("lost\n%d\n%s\n%s\n", record.beat.UnixMilli(), record.since, record.holder)
	case theirs && record.held() && time.Since(record.beat) < time.Duration(expiry)*time.Second:
		return c.print("held\n%d\n%s\n%s\n", record.beat.UnixMilli(), record.since, record.holder)
	case action == "release", action == "look" && !ours:
		record.released = record.released || ours
		return c.print("free\n")
	case action != "look" && (!ours || !record.released):
		*record = lockRecord{run: run, since: c.args[3], holder: c.args[4], beat: time.Now(), session: c.session}
	}
	return c.print("ours\n")
}

func (r lockRecord) held() bool { return r.run != "" && !r.released && r.session.Err() == nil }

package lock

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"installer/internal/remote"
)

//go:embed lock.sh
var script string

// host is one of the places where the lock is kept. One goroutine at a time uses it.
type host struct {
	name string
	conn remote.Conn

	taken    bool      // this run has held the lock here
	otherRun *otherRun // the other run that the latest answer named
	err      error     // of the latest command
}

// otherRun is another run's record.
type otherRun struct {
	beat, since, holder string
	// alive means that the record has been renewed while we watched, or has replaced ours.
	alive bool
}

func (h *host) describeOther() string {
	return fmt.Sprintf("%s since %s (recorded on %s)", h.otherRun.holder, h.otherRun.since, h.name)
}

// ask runs one of lock.sh's actions and notes the answer.
func (l *lock) ask(ctx context.Context, h *host, action string) {
	cmd := remote.Script("lock", script, action, l.run, strconv.Itoa(int(l.timing.expiry.Seconds())), l.since, l.holder)
	cmd.Name = "lock " + action
	output, err := h.conn.Run(ctx, cmd)
	earlier := h.otherRun
	if h.otherRun, h.err = nil, err; err != nil {
		return
	}
	switch lines := strings.Split(strings.TrimSuffix(string(output), "\n"), "\n"); {
	case lines[0] == "free":
	case lines[0] == "ours":
		h.taken = true
	case len(lines) == 4 && (lines[0] == "held" || lines[0] == "lost"):
		h.otherRun = &otherRun{beat: lines[1], since: lines[2], holder: lines[3]}
		h.otherRun.alive = lines[0] == "lost" || earlier != nil && earlier.beat != h.otherRun.beat
	default:
		h.err = fmt.Errorf("`%s` answered %q", cmd, output)
	}
}

func (l *lock) askAll(ctx context.Context, hosts []*host, action string) {
	var group sync.WaitGroup
	for _, h := range hosts {
		group.Go(func() { l.ask(ctx, h, action) })
	}
	group.Wait()
}

// Package lock lets one operator at a time change a cluster. The lock is kept on the hosts.
package lock

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"installer/internal/remote"
)

var (
	// ErrHeld is wrapped by the error of Acquire when another live run holds the lock.
	ErrHeld = errors.New("the cluster is locked")
	// ErrLost is wrapped by the cause of the held context when another run has taken the lock.
	ErrLost = errors.New("this run lost the cluster's lock")
)

type timing struct {
	beat    time.Duration
	poll    time.Duration // while another run's record is watched for a heartbeat
	expiry  time.Duration // longer than a dead connection takes to be noticed and replaced
	release time.Duration // after which a host that does not answer is left to expiry
}

type lock struct {
	run, holder, since string
	timing             timing
	hosts              []*host
}

// Acquire takes the lock on every host that answers, and keeps it until release is called or ctx ends.
// A live run's lock is refused with ErrHeld at its first heartbeat; a dead run's is waited out,
// and waiting, if not nil, is told so. held ends with a cause that wraps ErrLost if another run takes over.
func Acquire(
	ctx context.Context, conns map[string]remote.Conn, holder string, waiting func(string),
) (held context.Context, release func(), err error) {
	t := timing{beat: 2 * time.Second, poll: 250 * time.Millisecond, expiry: 35 * time.Second, release: 3 * time.Second}
	return acquire(ctx, conns, holder, waiting, t)
}

func acquire(
	ctx context.Context, conns map[string]remote.Conn, holder string, waiting func(string), t timing,
) (context.Context, func(), error) {
	l := &lock{
		run: rand.Text(), holder: strings.Join(strings.Fields(holder), " "),
		since: time.Now().UTC().Format("2006-01-02 15:04:05 MST"), timing: t,
	}
	for _, name := range slices.Sorted(maps.Keys(conns)) {
		l.hosts = append(l.hosts, &host{name: name, conn: conns[name]})
	}
	if err := l.awaitFree(ctx, waiting); err != nil {
		return nil, nil, err
	}
	if err := l.take(ctx); err != nil {
		l.release(ctx)
		return nil, nil, err
	}

	held, end := context.WithCancelCause(ctx)
	var keepers sync.WaitGroup
	for _, h := range l.hosts {
		keepers.Go(func() { end(l.keep(held, h)) })
	}
	return held, sync.OnceFunc(func() {
		end(nil)
		keepers.Wait()
		l.release(ctx)
	}), nil
}

// awaitFree only looks, so that a refused operator never takes the lock from under a live run
// on a host that has just restarted.
func (l *lock) awaitFree(ctx context.Context, waiting func(string)) error {
	for {
		l.askAll(ctx, l.answering(), "look")
		if err := l.failure(ctx); err != nil {
			return err
		}
		var holding *host
		for _, h := range l.hosts {
			if h.otherRun != nil && h.otherRun.alive {
				return refusal(h)
			}
			if h.otherRun != nil && holding == nil {
				holding = h
			}
		}
		if holding == nil {
			return nil
		}
		if waiting != nil {
			waiting(fmt.Sprintf("the lock is held by %s; if that run is dead, it expires within %s",
				holding.describeOther(), l.timing.expiry))
			waiting = nil
		}
		pause(ctx, l.timing.poll)
	}
}

// take lets the first host that answers decide between runs that start together.
func (l *lock) take(ctx context.Context) error {
	hosts := l.answering()
	for len(hosts) > 0 {
		first := hosts[0]
		hosts = hosts[1:]
		if l.ask(ctx, first, "take"); first.otherRun != nil {
			return refusal(first)
		}
		if first.taken {
			break
		}
	}
	l.askAll(ctx, hosts, "take")
	for _, h := range hosts {
		if h.otherRun != nil {
			return refusal(h)
		}
	}
	return l.failure(ctx)
}

func refusal(h *host) error {
	return fmt.Errorf("%w by %s: wait for that run to end", ErrHeld, h.describeOther())
}

func (l *lock) answering() []*host {
	return slices.DeleteFunc(slices.Clone(l.hosts), func(h *host) bool { return h.err != nil })
}

// failure overlooks hosts that are down, unless all are.
func (l *lock) failure(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	allDown := len(l.answering()) == 0
	var errs []error
	for _, h := range l.hosts {
		if h.err != nil && (allDown || !errors.Is(h.err, remote.ErrUnreachable)) {
			errs = append(errs, fmt.Errorf("%s: take the lock: %w", h.name, h.err))
		}
	}
	return errors.Join(errs...)
}

// keep sends heartbeats to one host until ctx ends or the lock is lost. A host that fails to answer is asked again.
func (l *lock) keep(ctx context.Context, h *host) error {
	for pause(ctx, l.timing.beat) {
		action := "renew"
		if !h.taken {
			action = "take" // it was down at the start, and may hold a record from before
		}
		if l.ask(ctx, h, action); h.otherRun != nil && h.otherRun.alive {
			return fmt.Errorf("%w to %s", ErrLost, h.describeOther())
		}
	}
	return nil
}

// release passes over hosts that were down at the last heartbeat, which would only delay the exit.
func (l *lock) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), l.timing.release)
	defer cancel()
	down := func(h *host) bool { return errors.Is(h.err, remote.ErrUnreachable) }
	l.askAll(ctx, slices.DeleteFunc(slices.Clone(l.hosts), down), "release")
}

// pause reports whether it ran its length.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

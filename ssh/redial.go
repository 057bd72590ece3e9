package ssh

import (
	"context"
	"errors"
	"sync"

	"installer/internal/remote"
)

type connection interface {
	alive() bool
	close()
}

// redialer keeps one connection, and makes a new one for the first caller who finds it dead.
// Callers share an attempt, and one who gives up does not spoil it for the rest.
type redialer[T connection] struct {
	life context.Context // ends the connection, and all later attempts
	dial func(context.Context) (T, error)

	mu        sync.Mutex
	latest    *attempt[T]
	connected bool
}

type attempt[T connection] struct {
	done chan struct{}
	conn T
	err  error
}

func (r *redialer[T]) get(ctx context.Context) (T, error) {
	var none T
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	if r.life.Err() != nil {
		return none, errClosed
	}
	a := r.current()
	select {
	case <-a.done:
		return a.conn, a.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (r *redialer[T]) current() *attempt[T] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest != nil && !r.spent(r.latest) {
		return r.latest
	}
	a := &attempt[T]{done: make(chan struct{})}
	r.latest = a
	go func() {
		defer close(a.done)
		if a.conn, a.err = r.dial(r.life); a.err == nil {
			context.AfterFunc(r.life, a.conn.close)
		} else if r.life.Err() != nil {
			a.err = errClosed
		}
	}()
	return a
}

func (r *redialer[T]) spent(a *attempt[T]) bool {
	select {
	case <-a.done:
	default:
		return false
	}
	if a.err == nil {
		r.connected = true
		return !a.conn.alive()
	}
	// Credentials that never worked are not tried again for every node, which could lock the account.
	return !errors.Is(a.err, remote.ErrHostKey) && (r.connected || errors.Is(a.err, remote.ErrUnreachable))
}

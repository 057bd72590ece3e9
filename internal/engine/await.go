package engine

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	firstPause   = 200 * time.Millisecond
	longestPause = time.Second
	longestTry   = 30 * time.Second
)

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks an error that more waiting cannot fix, so that Await returns it at once. Final(nil) is nil.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

// Await calls condition until it returns nil or a Final error, or timeout passes. Any other error is the reason
// to keep waiting, and is shown as a Note. what completes the words "waiting for". One try may take 30 seconds.
func Await(ctx context.Context, what string, timeout time.Duration, condition func(ctx context.Context) error) error {
	return AwaitPrompted(ctx, what, timeout, nil, condition)
}

// AwaitBriskly is Await with pauses that stay short, for a wait of seconds whose condition costs next to nothing.
func AwaitBriskly(ctx context.Context, what string, timeout time.Duration, ready func(context.Context) error) error {
	return await(ctx, what, timeout, firstPause, nil, ready)
}

// AwaitPrompted is Await where a value from prompts ends a pause early.
func AwaitPrompted(
	ctx context.Context, what string, timeout time.Duration, prompts <-chan struct{},
	condition func(context.Context) error,
) error {
	return await(ctx, what, timeout, longestPause, prompts, condition)
}

func await(
	ctx context.Context, what string, timeout, longest time.Duration, prompts <-chan struct{},
	condition func(context.Context) error,
) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var reason error
	for pause := firstPause; ; pause = min(pause*5/4, longest) {
		err := try(waiting, condition)
		if err == nil {
			return nil
		}
		if final, ok := errors.AsType[finalError](err); ok {
			return final.error
		}
		// A try that our own deadline cut short says less than the one before it.
		if reason == nil || !expired(waiting) {
			if reason == nil || reason.Error() != err.Error() {
				Note(ctx, "waiting for %s: %v", what, err)
			}
			reason = err
		}
		select {
		case <-time.After(pause):
		case <-prompts:
		case <-waiting.Done():
			if ctx.Err() != nil {
				return fmt.Errorf("stopped waiting for %s (%w): %w", what, reason, context.Cause(ctx))
			}
			return fmt.Errorf("timed out after %s waiting for %s: %w", timeout, what, reason)
		}
	}
}

func try(ctx context.Context, condition func(ctx context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, longestTry)
	defer cancel()
	return condition(ctx)
}

// expired also reads the clock, since a network deadline can fire just before its context does.
func expired(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !time.Now().Before(deadline)
}

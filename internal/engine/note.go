package engine

import (
	"context"
	"fmt"
	"time"

	"installer/internal/event"
)

type (
	sinkKey struct{}
	stepKey struct{}
)

// WithSink returns a context whose events, in a step or outside one, go to sink. Without one they are dropped.
func WithSink(ctx context.Context, sink event.Sink) context.Context {
	return context.WithValue(ctx, sinkKey{}, sink)
}

// Note says what the current step is doing now. It is progress only, and may never be shown.
func Note(ctx context.Context, format string, args ...any) {
	emit(ctx, event.Event{Kind: event.Note, Message: fmt.Sprintf(format, args...)})
}

// Notice tells the user something. It is always printed, and stays on screen.
func Notice(ctx context.Context, format string, args ...any) {
	emit(ctx, event.Event{Kind: event.Notice, Message: fmt.Sprintf(format, args...)})
}

// Warn is a Notice of something that the user may need to act on.
func Warn(ctx context.Context, format string, args ...any) {
	emit(ctx, event.Event{Kind: event.Warning, Message: fmt.Sprintf(format, args...)})
}

// Trace records a finished command in the log.
func Trace(ctx context.Context, command string, took time.Duration, err error) {
	emit(ctx, event.Event{Kind: event.Trace, Message: command, Took: took, Error: errorText(err)})
}

func withStep(ctx context.Context, step *Step) context.Context {
	return context.WithValue(ctx, stepKey{}, step)
}

func emit(ctx context.Context, e event.Event) {
	sink, ok := ctx.Value(sinkKey{}).(event.Sink)
	if !ok {
		return
	}
	if step, ok := ctx.Value(stepKey{}).(*Step); ok && e.Step == "" {
		e.Step, e.Host = step.Name, step.Host
	}
	e.Time = time.Now()
	sink.Emit(e)
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

package kube

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"installer/internal/engine"
)

// maxWatches leaves room for other requests among the hundred streams that a server may allow a connection.
const maxWatches = 64

type watchable interface {
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// awaitWatching is engine.Await, and also tries as soon as an object with a field's value changes.
// The watch only shortens the pauses, so one that fails or finds no room costs nothing but time.
func (c *Client) awaitWatching(
	ctx context.Context, objects watchable, field, what string, timeout time.Duration,
	condition func(context.Context) error,
) error {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	changed := make(chan struct{}, 1)
	begin := sync.OnceFunc(func() { go c.signalChanges(watching, objects, field, changed) })
	return engine.AwaitPrompted(ctx, what, timeout, changed, func(ctx context.Context) error {
		err := condition(ctx)
		if err != nil {
			begin()
		}
		return err
	})
}

func (c *Client) signalChanges(ctx context.Context, objects watchable, field string, changed chan<- struct{}) {
	defer c.watches.Add(-1)
	if c.watches.Add(1) > maxWatches {
		return
	}
	events, err := objects.Watch(ctx, metav1.ListOptions{FieldSelector: field})
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, events.Stop)()
	for range events.ResultChan() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

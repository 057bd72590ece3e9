package procedures

import "sync"

// turns is a mutex for work that may wait on the API. It is made of a channel, since the clock of
// testing/synctest stands still while anything waits for a sync.Mutex.
type turns struct {
	made sync.Once
	slot chan struct{}
}

func (t *turns) take() (release func()) {
	t.made.Do(func() { t.slot = make(chan struct{}, 1) })
	t.slot <- struct{}{}
	return func() { <-t.slot }
}

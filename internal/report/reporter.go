// Package report shows a run's progress, logs it, and prints plans and timings.
package report

import (
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"installer/internal/event"
	"installer/internal/secret"
)

const refreshEvery = 150 * time.Millisecond

// Options say where a Reporter writes.
type Options struct {
	// Stderr shows progress: live if it is a terminal, otherwise as plain lines.
	Stderr *os.File
	// LogDir receives one log for the run. It is created if need be; if empty, no log is kept.
	LogDir string
	// Command names the run in its log.
	Command string
	// Secrets are masked wherever they appear.
	Secrets []secret.Value
}

// Reporter is the event.Sink of one run. It is safe for concurrent use.
type Reporter struct {
	redactor *secret.Redactor
	done     chan struct{}
	prompt   sync.Mutex

	mu       sync.Mutex
	log      *runLog
	progress *progress
	closed   bool
}

// Open starts a Reporter, which must be closed.
func Open(options Options) (*Reporter, error) {
	r := &Reporter{redactor: secret.NewRedactor(options.Secrets...), done: make(chan struct{})}
	if options.LogDir != "" {
		var err error
		if r.log, err = createLog(options.LogDir, r.Redact(options.Command)); err != nil {
			return nil, err
		}
	}
	live := term.IsTerminal(int(options.Stderr.Fd())) && os.Getenv("TERM") != "dumb"
	r.progress = newProgress(&screen{out: options.Stderr, live: live, colour: colourful(options.Stderr)})
	go r.refresh()
	return r, nil
}

func (r *Reporter) refresh() {
	ticker := time.NewTicker(refreshEvery)
	defer ticker.Stop()
	for {
		select {
		case <-r.done:
			return
		case now := <-ticker.C:
			r.mu.Lock()
			if !r.closed {
				r.progress.tick(now)
			}
			r.mu.Unlock()
		}
	}
}

// Emit masks the event's secrets, logs it and shows it. Once a graph has finished, the terminal is free for others.
func (r *Reporter) Emit(e event.Event) {
	e.Message, e.Error = r.Redact(e.Message), r.Redact(e.Error)
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	if r.log != nil {
		if err := r.log.append(e); err != nil {
			r.progress.handle(event.Event{Kind: event.Warning, Message: "the log of this run ends here: " + err.Error()})
		}
	}
	r.progress.handle(e)
}

// Redact returns text with its secrets masked.
func (r *Reporter) Redact(text string) string { return r.redactor.Redact(text) }

// AddSecrets masks values that became known after Open, such as an answer to a prompt.
func (r *Reporter) AddSecrets(values ...secret.Value) { r.redactor.Add(values...) }

// LogPath returns the run's log file, or "" if it has none.
func (r *Reporter) LogPath() string {
	if r.log == nil {
		return ""
	}
	return r.log.file.Name()
}

// Pause gives the terminal to f, one caller at a time. Lines that come up meanwhile are printed afterwards.
func (r *Reporter) Pause(f func()) {
	r.prompt.Lock()
	defer r.prompt.Unlock()
	r.mu.Lock()
	r.progress.screen.pause()
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.progress.screen.resume()
	}()
	f()
}

// Close clears the live progress and closes the log. Later events are dropped.
func (r *Reporter) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil
	}
	r.closed = true
	close(r.done)
	r.progress.screen.clear()
	r.progress.screen.resume()
	if r.log == nil {
		return nil
	}
	return r.log.file.Close()
}

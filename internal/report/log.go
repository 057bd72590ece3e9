package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"installer/internal/event"
)

// logVersion changes only when a reader of older logs would misread newer ones.
const logVersion = 1

// runLog is a header line, then a line for each event. It is unbuffered, so that a killed run leaves all it knew.
type runLog struct {
	file    *os.File
	encoder *json.Encoder
	lines   int
	broken  bool
}

func createLog(dir, command string) (*runLog, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the log directory: %w", err)
	}
	now := time.Now()
	file, err := os.CreateTemp(dir, now.UTC().Format("20060102T150405.000Z")+"-*.jsonl")
	if err != nil {
		return nil, fmt.Errorf("creating the log: %w", err)
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_SH) // keeps Prune away, where the file system has locks
	log := &runLog{file: file, encoder: json.NewEncoder(file)}
	log.encoder.SetEscapeHTML(false)
	header := struct {
		Version int       `json:"version"`
		Time    time.Time `json:"time"`
		Kind    string    `json:"kind"`
		Command string    `json:"command"`
	}{logVersion, now, "run", command}
	if err := log.encoder.Encode(header); err != nil {
		return nil, errors.Join(fmt.Errorf("writing the log: %w", err), file.Close())
	}
	return log, nil
}

// append returns only its first error: a full disk here must not stop work on a cluster.
func (l *runLog) append(e event.Event) error {
	if l.broken {
		return nil
	}
	l.lines++
	err := l.encoder.Encode(struct {
		Seq int `json:"seq"`
		event.Event
	}{l.lines, e})
	l.broken = err != nil
	return err
}

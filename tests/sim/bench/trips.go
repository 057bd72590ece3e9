package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// step names a step of a run, as its trace and its log both do.
type step struct{ Step, Host string }

// command is a line of a run's log.
type command struct {
	step
	Kind, Message string
	Time          time.Time // of its end
	Nanoseconds   time.Duration
}

// tripsOnCriticalPath counts the round trips that the critical path of the last run made one after another.
// It leaves out polls, which pass a set time, and requests to the API, which the log does not hold.
func (s *site) tripsOnCriticalPath(traceFile string) (trips int, err error) {
	commands, err := s.criticalCommands(traceFile)
	var end time.Time
	for i, c := range commands {
		repeats := func(other int) bool {
			return other >= 0 && other < len(commands) && commands[other].Message == c.Message && commands[other].Time.Sub(c.Time).Abs() > roundTrip/2
		}
		if c.Time.Sub(end) > roundTrip/2 && c.Nanoseconds < 4*roundTrip && !repeats(i-1) && !repeats(i+1) {
			trips, end = trips+1, c.Time
		}
	}
	return trips, err
}

func (s *site) criticalCommands(traceFile string) (commands []command, err error) {
	var trace struct {
		TraceEvents []struct {
			Name string
			PID  int
			Args struct{ Host string }
		}
	}
	text, err := os.ReadFile(filepath.Join(s.folder, traceFile))
	if err == nil {
		err = json.Unmarshal(text, &trace)
	}
	if err != nil {
		return nil, err
	}
	critical := map[step]bool{}
	for _, event := range trace.TraceEvents {
		if event.PID == 1 {
			critical[step{event.Name, event.Args.Host}] = true
		}
	}
	logs, _ := filepath.Glob(filepath.Join(s.folder, ".installer/logs/*.jsonl")) // named by their times
	if text, err = os.ReadFile(slices.Max(logs)); err != nil {
		return nil, err
	}
	for line := range bytes.Lines(text) {
		var c command
		if err := json.Unmarshal(line, &c); err != nil {
			return nil, err
		}
		if c.Kind == "trace" && critical[c.step] {
			commands = append(commands, c)
		}
	}
	return commands, nil
}
